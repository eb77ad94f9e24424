weak_keys_dep = declare_dependency(
  link_with: static_library('weak-keys', 'bench/weak-keys.c',
    dependencies: flowsig_internal_dep),
  include_directories: '.',
  dependencies: flowsig_internal_dep)

if have_groups
  network_dep = declare_dependency(
    link_with: static_library('network', 'network/network.c',
      dependencies: flowsig_internal_dep),
    include_directories: include_directories('network'),
    dependencies: flowsig_internal_dep)
endif

json_dep = dependency('json-glib-1.0', version: '>= 1.6',
  required: get_option('json-glib'))

bench_sources = files(
  'bench/bench.c',
  'bench/chaining.c',
  'bench/command.c',
  'bench/ffs.c',
  'bench/flow-work.c',
  'bench/flows.c',
  'bench/machine.c',
  'bench/schemes.c',
  'bench/signature-work.c',
  'bench/table.c',
  'bench/targets.c',
)

bench_deps = [weak_keys_dep]
if have_groups
  bench_sources += files('bench/group.c', 'bench/meter.c')
  bench_deps += network_dep
endif

evidence_sources = files(
  'evidence/audit.c',
  'evidence/carriers.c',
  'evidence/claims.c',
  'evidence/conclude.c',
  'evidence/examine.c',
  'evidence/findings.c',
  'evidence/flows.c',
  'evidence/html.c',
  'evidence/ledger.c',
  'evidence/order.c',
  'evidence/paths.c',
  'evidence/report.c',
  'evidence/rules.c',
  'evidence/styles.c',
  'evidence/text.c',
  'evidence/timeline.c',
  'evidence/traffic.c',
  'evidence/verdicts.c',
  'evidence/verifiers.c',
)

have_json = '-DHAVE_JSON_GLIB=@0@'.format(json_dep.found().to_int())
if json_dep.found()
  bench_sources += files('bench/json.c')
  evidence_sources += files('evidence/report-json.c', 'json.c')
endif

pcap_dep = dependency('libpcap', version: '>= 1.10',
  required: get_option('libpcap'))
capture_sources = files(
  pcap_dep.found() ? 'capture/file.c' : 'capture/absent.c',
  'capture/backlog.c',
  'capture/deframer.c',
  'capture/flow.c',
  'capture/fragments.c',
  'capture/framing.c',
  'capture/layers.c',
  'capture/leftovers.c',
  'capture/pcapng.c',
  'capture/peek.c',
  'capture/reader.c',
  'capture/rewrite.c',
  'capture/series.c',
  'capture/signing.c',
  'capture/tcp.c',
  'capture/tunnels.c',
  'capture/writer.c',
)

module_folder = get_option('libdir') / 'flowsig'
avformat_dep = dependency('libavformat', version: '>= 59',
  required: get_option('libav'))
media_module = []
if avformat_dep.found()
  libav_sources = files(
    'media/libav/demux.c',
    'media/libav/mux.c',
    'media/libav/rtp.c',
    'media/libav/rtp-mux.c',
  )
  libav_deps = [avformat_dep, dependency('libavcodec'), dependency('libavutil'),
    cc.find_library('m', required: false)]
  media_module = shared_module('media', libav_sources,
    name_prefix: '',
    include_directories: public_include,
    dependencies: [gobject_dep, libav_deps],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: module_folder)
endif
media_sources = files(
  'media/account.c',
  'media/audit.c',
  'media/conclude.c',
  'media/extract.c',
  'media/media.c',
  'media/recordings.c',
  'media/sign.c',
  'media/timing.c',
  'media/verify.c',
)
dl_dep = dependency('dl')

# sign, verify, extract and export use only the library's public API, and the
# inline helpers in lib/base. tests/tools links them against the shared library alone.
public_commands = static_library('flowsig-public-commands',
  capture_sources,
  evidence_sources,
  media_sources,
  'choice/choice.c',
  'choice/scan.c',
  'command.c',
  'export/clock.c',
  'export/export.c',
  'export/framer.c',
  'export/plan.c',
  'export/sorter.c',
  'extract.c',
  'output.c',
  'payload/payload.c',
  'payload/sdp.c',
  'payload/survey.c',
  'progress.c',
  'sign.c',
  'verify.c',
  c_args: [have_json, '-DHAVE_LIBPCAP=@0@'.format(pcap_dep.found().to_int()),
    '-DPAGE="@0@"'.format(have_web ? get_option('prefix') / page_folder / 'verify.html'
      : 'verify.html, which a build with -Dweb=enabled installs'),
    '-DMODULE_NAME="media.so"',
    '-DMODULE_FOLDER="@0@"'.format(get_option('prefix') / module_folder)],
  include_directories: [public_include, private_include],
  dependencies: [gobject_dep, json_dep, pcap_dep, dl_dep])

commands = static_library('flowsig-commands',
  bench_sources,
  'explain/capture.c',
  'explain/certificates.c',
  'explain/fields.c',
  'explain/media.c',
  'inspect.c',
  'keygen.c',
  'simulate/command.c',
  'simulate/experiments.c',
  'simulate/trial.c',
  c_args: [
    have_json,
    '-DFLOWSIG_COMPILER="@0@ @1@, -O@2@"'.format(
      cc.get_id(), cc.version(), get_option('optimization')),
  ],
  link_with: public_commands,
  # inspect, bench and simulate use what the library does not export.
  dependencies: [flowsig_internal_dep, json_dep, bench_deps])

commands_dep = declare_dependency(link_with: [commands, public_commands],
  compile_args: have_json,
  include_directories: '.',
  dependencies: [flowsig_internal_dep, json_dep])

flowsig_command = executable('flowsig', 'main.c',
  dependencies: commands_dep,
  install: true)

install_man('flowsig.1')

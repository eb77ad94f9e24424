project('flowsig', 'c',
  version: '0.2.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'])

api_version = '1.0'
cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DFLOWSIG_VERSION="@0@"'.format(meson.project_version()),
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_72',
  cc.get_supported_arguments(
    '-Wformat=2', '-Wmissing-prototypes', '-Wshadow', '-Wundef', '-Wvla',
    '-Wwrite-strings', '-Wno-unused-parameter', '-Wno-format-nonliteral',
    '-Wno-missing-field-initializers', '-fstack-protector-strong'),
  language: 'c')

if get_option('fuzzers')
  assert(cc.get_id() == 'clang', 'The fuzzers need clang; set CC=clang.')
  # clang calls a g_autoptr that only frees something unused.
  add_project_arguments('-fsanitize=fuzzer-no-link', '-Wno-unused-variable',
    language: 'c')
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

gobject_dep = dependency('gobject-2.0', version: '>= 2.72')
crypto_dep = dependency('libcrypto', version: '>= 3.0')
gmp_dep = dependency('gmp', version: '>= 6.2')
isal_dep = dependency('libisal', required: get_option('isa-l'))
# It has no pkg-config file. Before 1.3, it hashed one plain message at a time.
ipsec_mb = get_option('ipsec-mb').require(host_machine.cpu_family() == 'x86_64',
  error_message: 'libipsec-mb is only for x86-64')
ipsec_mb_dep = cc.find_library('IPSec_MB', required: ipsec_mb.require(
  ipsec_mb.allowed() and cc.has_header_symbol('intel-ipsec-mb.h', 'IMB_CPUFLAGS_AVX2'),
  error_message: 'the header of libipsec-mb 1.3 or later is missing'))
gst_dep = dependency('gstreamer-1.0', version: '>= 1.22')

have_groups = get_option('groups').allowed()
add_project_arguments('-DHAVE_GROUPS=@0@'.format(have_groups.to_int()),
  language: 'c')
cpg_dep = dependency('libcpg', required: get_option('corosync').require(
  have_groups, error_message: 'the elements need the groups option'))

subdir('lib')
subdir('reference')
subdir('gst')
subdir('web')
subdir('tools')
subdir('wireshark')
if get_option('examples').allowed()
  subdir('examples')
endif
if get_option('tests').require(get_option('examples').allowed(),
    error_message: 'the tests need the examples').allowed()
  subdir('tests')
elif get_option('fuzzers')
  subdir('tests/support')
  subdir('tests/fuzz')
endif

meson.add_devenv({'GST_PLUGIN_PATH': plugin_build_dir}, method: 'prepend')

summary({
  'Introspection data': build_introspection,
  'API reference': have_reference,
  'Reading captures': pcap_dep.found(),
  'Reading media files': avformat_dep.found(),
  'The browser player and file page': have_web,
  'Hashing by libipsec-mb': ipsec_mb_dep.found(),
  'JSON output': json_dep.found(),
  'Group key agreement': have_groups,
  'flowencrypt and flowdecrypt': cpg_dep.found(),
}, bool_yn: true)

test_pipeline_deps = [crypto_dep, flowsig_dep, gst_dep, test_support_dep]
test_pipeline_dep = declare_dependency(
  link_with: static_library('test-pipeline', 'pipeline.c', 'formats.c',
    c_args: '-DTEST_PLUGIN_FILE="@0@"'.format(plugin.full_path()),
    dependencies: test_pipeline_deps),
  include_directories: include_directories('.'),
  dependencies: test_pipeline_deps)

test_pipeline_env = {
  'CK_DEFAULT_TIMEOUT': '120',
  'G_SLICE': 'always-malloc',
  'GST_PLUGIN_PATH_1_0': '',
  'GST_REGISTRY_1_0': meson.current_build_dir() / 'registry.bin',
  # Only the slow unwinder gets through GLib to the suppressed frames.
  'LSAN_OPTIONS': 'fast_unwind_on_malloc=0:malloc_context_size=8:'
    + 'suppressions="@0@"'.format(meson.current_source_dir() / 'leaks.supp'),
}

test_network_deps = [test_pipeline_dep, gst_check_dep, dependency('gio-2.0'),
  dependency('gstreamer-rtp-1.0')]
test_network = static_library('test-network', 'ffmpeg.c', 'flowsrc.c', 'network.c',
  dependencies: test_network_deps)

# The frame that leaks.supp names for RIST lies deeper than the others.
test_rist_env = test_pipeline_env + {
  'LSAN_OPTIONS': test_pipeline_env['LSAN_OPTIONS'] + ':malloc_context_size=12',
}

foreach name : ['hooks', 'metas', 'neighbours', 'players', 'postquantum', 'recordings', 'rist',
    'roundtrip', 'rtcp', 'rtpbin', 'source', 'source-forgers', 'srtp', 'states', 'udp', 'webrtc']
  test('pipeline-' + name,
    executable(name, name + '.c',
      link_with: test_network,
      export_dynamic: name == 'recordings',
      override_options: unoptimized,
      dependencies: [test_network_deps, name in ['hooks', 'recordings'] ? test_pki_dep : []]),
    env: name == 'rist' ? test_rist_env : test_pipeline_env,
    depends: plugin,
    suite: 'pipelines',
    timeout: 600)
endforeach

# With the allocator that users have, not the one that helps to find faults.
benchmark_env = test_pipeline_env + {'G_SLICE': ''}

benchmark('delay',
  executable('delay', 'delay.c', dependencies: test_pipeline_dep),
  env: benchmark_env,
  depends: plugin,
  timeout: 300)

benchmark('frames',
  executable('frames', 'frames.c', dependencies: test_pipeline_dep),
  env: benchmark_env,
  depends: plugin,
  timeout: 300)

benchmark('large-video', python,
  args: ['-B', files('large_video.py'), flowsig_command],
  depends: media_module,
  timeout: 1800)

benchmark('fleet', python,
  args: ['-B', files('fleet.py')],
  env: {
    'GIO_USE_PROXY_RESOLVER': 'dummy',
    'GST_PLUGIN_PATH_1_0': plugin_build_dir,
    'GST_REGISTRY_1_0': meson.current_build_dir() / 'fleet-registry.bin',
  },
  depends: plugin,
  timeout: 300)

benchmark('flood', executable('flood', 'flood.c', dependencies: siege_dep),
  timeout: 1200)

benchmark('flood-udp',
  executable('flood-udp', 'flood-udp.c',
    link_with: test_network,
    dependencies: test_network_deps),
  env: benchmark_env,
  depends: plugin,
  timeout: 300)

benchmark('joining',
  executable('joining', 'joining.c', dependencies: [test_pki_dep, flowsig_dep]),
  timeout: 300)

benchmark('large-capture', python,
  args: ['-B', files('large_capture.py'), flowsig_command],
  timeout: 1500)

benchmark('large-export', python,
  args: ['-B', files('large_export.py'), flowsig_command],
  depends: media_module,
  timeout: 900)

benchmark('library',
  executable('library', 'library.c',
    dependencies: [test_support_dep, flowsig_dep, crypto_dep]),
  timeout: 300)

benchmark('meta',
  executable('meta', 'meta.c', '../../gst/common/meta.c',
    include_directories: '../../gst',
    dependencies: test_pipeline_dep),
  env: benchmark_env,
  timeout: 300)

foreach name : ['elements', 'frame-elements']
  benchmark(name,
    executable(name, name + '.c', dependencies: [test_pipeline_dep, gst_check_dep]),
    env: benchmark_env,
    depends: plugin,
    timeout: 300)
endforeach

benchmark('uncompressed',
  executable('uncompressed', 'uncompressed.c', dependencies: test_pipeline_dep),
  env: benchmark_env,
  depends: plugin,
  timeout: 300)

endurance = executable('endurance',
  'endurance.c', 'endurance-model.c', 'endurance-network.c',
  dependencies: [test_support_dep, flowsig_dep,
    cc.find_library('dl', required: false)])
benchmark('endurance', endurance, timeout: 1800)
test('endurance', endurance, args: ['--packets=400000', '--ignore-heap'],
  suite: 'lib', env: test_env, timeout: 300)

evidence_tests = pcap_dep.found() ? ['evidence'] : []
group_tests = have_group_elements ? ['call', 'conference'] : []

media_tests = avformat_dep.found() and json_dep.found() ? ['mediamtx', 'publishing'] : []
guide_tests = pcap_dep.found() and avformat_dep.found() ? ['guides'] : []

foreach name : (['fleet', 'janus', 'multicast', 'recipes', 'rtsp', 'source', 'transports', 'viewer']
    + evidence_tests + group_tests + guide_tests + media_tests)
  test('example-' + name, python,
    args: ['-B', files('test_' + name + '.py')],
    env: {
      'FLOWSIG_COMMAND': flowsig_command.full_path(),
      'FLOWSIG_SANITIZERS': get_option('b_sanitize'),
      'FLOWSIG_VIEWER': viewer.full_path(),
      'GIO_USE_PROXY_RESOLVER': 'dummy',
      'GST_PLUGIN_PATH_1_0': plugin_build_dir,
      'GST_REGISTRY_1_0': meson.current_build_dir() / 'registry.bin',
      'G_DEBUG': 'fatal-warnings',
      'LC_ALL': 'C.UTF-8',
    },
    depends: [flowsig_command, media_module, plugin, viewer],
    suite: 'examples',
    # They mostly wait, so others can run meanwhile.
    priority: 1,
    timeout: 600)
endforeach

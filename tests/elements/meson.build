# Our plugin alone, loaded in-process: the scanner cannot load a sanitized one.
element_env = environment({
  'CK_DEFAULT_TIMEOUT': '120',
  'G_SLICE': 'always-malloc',
  'GST_PLUGIN_PATH_1_0': plugin_build_dir,
  'GST_PLUGIN_SYSTEM_PATH_1_0': '',
  'GST_REGISTRY_1_0': meson.current_build_dir() / 'registry.bin',
  'GST_REGISTRY_FORK': 'no',
})

test_rtp_dep = dependency('gstreamer-rtp-1.0', required: get_option('tests'), disabler: true)

srtp_plugin = gst_dep.get_variable('pluginsdir', default_value: '') / 'libgstsrtp.so'
element_deps = [gst_check_dep, flowsig_dep, test_pki_dep, test_rtp_dep,
  cc.find_library('dl', required: false),
  declare_dependency(compile_args: '-DSRTP_PLUGIN="@0@"'.format(srtp_plugin))]

# Linked whole, since it replaces functions that only other libraries call.
element_support = static_library('element-support', 'looks.c', 'meddler.c', 'rig.c',
  get_option('b_sanitize') == 'thread' ? 'tsan.c' : [],
  dependencies: element_deps)

srtp_env = element_env
srtp_env.set('LSAN_OPTIONS',
  'suppressions="@0@"'.format(meson.current_source_dir() / 'srtp.supp'))

element_tests = ['expiry', 'frames', 'hooks', 'later-library', 'linked', 'refusals', 'relay',
  'reload', 'schemes', 'secrets', 'sign-blocks', 'sign-cadence', 'sign-flow', 'sign-settings',
  'threads', 'trust', 'verify', 'verify-messages']
party_tests = have_group_elements ? ['group-members', 'group-packets'] : []

foreach name : element_tests + party_tests
  test(name,
    executable(name, name + '.c', name in party_tests ? 'party.c' : [],
      name in ['expiry', 'reload'] ? 'site.c' : [],
      link_whole: element_support,
      dependencies: element_deps,
      export_dynamic: true,
      override_options: unoptimized),
    env: name in party_tests + ['secrets'] ? srtp_env : element_env,
    depends: plugin,
    suite: 'elements',
    timeout: 300)
endforeach

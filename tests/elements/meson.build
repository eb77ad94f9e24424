element_support = files('meddler.c', 'rig.c')
if get_option('b_sanitize') == 'thread'
  element_support += files('tsan.c')
endif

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

foreach name : ['later-library', 'linked', 'schemes', 'sign-blocks', 'sign-flow', 'sign-settings', 'trust', 'verify', 'verify-messages', 'threads']
  test(name,
    executable(name, name + '.c', element_support,
      dependencies: [gst_check_dep, flowsig_dep, test_pki_dep, test_rtp_dep,
        cc.find_library('dl', required: false)],
      export_dynamic: true),
    env: element_env,
    depends: plugin,
    suite: 'elements',
    timeout: 300)
endforeach

srtp_env = element_env
srtp_env.set('LSAN_OPTIONS',
  'suppressions="@0@"'.format(meson.current_source_dir() / 'srtp.supp'))
srtp_plugin = gst_dep.get_variable('pluginsdir', default_value: '') / 'libgstsrtp.so'
foreach name : have_group_elements ? ['group-members', 'group-packets'] : []
  test(name,
    executable(name, name + '.c', 'party.c', element_support,
      c_args: '-DSRTP_PLUGIN="@0@"'.format(srtp_plugin),
      dependencies: [gst_check_dep, flowsig_dep, test_pki_dep, test_rtp_dep,
        cc.find_library('dl', required: false)],
      export_dynamic: true),
    env: srtp_env,
    depends: plugin,
    suite: 'elements',
    timeout: 300)
endforeach

test('secrets',
  executable('secrets', 'secrets.c', element_support,
    c_args: '-DSRTP_PLUGIN="@0@"'.format(srtp_plugin),
    dependencies: [gst_check_dep, flowsig_dep, test_pki_dep, test_rtp_dep,
      cc.find_library('dl', required: false)],
    export_dynamic: true),
  env: srtp_env,
  depends: plugin,
  suite: 'elements',
  timeout: 300)

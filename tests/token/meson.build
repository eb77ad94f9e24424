use_keys = executable('use-keys', 'use-keys.c',
  dependencies: [crypto_dep, flowsig_dep, gst_dep, test_support_dep])

token_tests = {
  'pkcs11-provider': [files('test_pkcs11.py'), 'ProviderTest'],
  'tpm': files('test_tpm.py'),
  'uris': files('test_uris.py'),
}
if cc.has_header_symbol('openssl/engine.h', 'ENGINE_by_id', dependencies: crypto_dep)
  token_tests += {'pkcs11': [files('test_pkcs11.py'), 'EngineTest']}
endif

foreach name, arguments : token_tests
  test('token-' + name, python,
    args: ['-B', arguments],
    env: {
      'FLOWSIG_COMMAND': flowsig_command.full_path(),
      'FLOWSIG_PLUGIN': plugin.full_path(),
      'FLOWSIG_USE_KEYS': use_keys.full_path(),
      'G_SLICE': 'always-malloc',
      'GST_PLUGIN_PATH_1_0': '',
      'GST_REGISTRY_1_0': meson.current_build_dir() / 'registry.bin',
      # Only the slow unwinder gets through GLib to the suppressed frames.
      'LSAN_OPTIONS': 'fast_unwind_on_malloc=0:malloc_context_size=8:print_suppressions=0:'
        + 'suppressions="@0@"'.format(meson.current_source_dir() / 'leaks.supp'),
      'PYTHONPATH': meson.project_source_root() / 'tests' / 'tools',
    },
    depends: [flowsig_command, plugin, use_keys],
    suite: 'token',
    timeout: 300)
endforeach

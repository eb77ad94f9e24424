if not (pcap_dep.found() and avformat_dep.found())
  subdir_done()
endif

test('fips', python,
  args: [files('test_fips.py'), flowsig_command,
    executable('provided', 'provided.c', dependencies: flowsig_internal_dep)],
  env: test_env,
  suite: 'tools',
  timeout: 300)

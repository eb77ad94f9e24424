tool_tests = ['bench', 'bench_group', 'inspect', 'keygen', 'main', 'simulate']
if pcap_dep.found()
  tool_tests += ['explain', 'html', 'verify', 'verify_trust', 'wireshark']
endif
if pcap_dep.found() and json_dep.found()
  tool_tests += ['extract', 'limits', 'linked', 'reader', 'sign']
  tool_tests += ['certificates', 'hiding', 'lag', 'runs', 'tcp', 'wrapping']
endif

foreach name : tool_tests
  test('flowsig-' + name, python,
    args: ['-B', files('test_' + name + '.py')],
    env: {
      'FLOWSIG_COMMAND': flowsig_command.full_path(),
      'FLOWSIG_HAS_GROUPS': have_groups.to_string(),
      'FLOWSIG_HAS_JSON': json_dep.found().to_string(),
      'G_SLICE': 'always-malloc',
    },
    depends: flowsig_command,
    suite: 'tools',
    timeout: 300)
endforeach

# It takes all of sign, verify and extract, and only the shared library, so it
# fails to link if they call anything that is hidden.
ledger = executable('ledger', 'ledger.c',
  link_whole: public_commands,
  include_directories: '../../tools',
  dependencies: [flowsig_dep, json_dep, pcap_dep])
test('ledger', ledger, protocol: 'tap', suite: 'tools', env: test_env)

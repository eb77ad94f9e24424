party_dep = declare_dependency(
  link_with: static_library('party', 'adversary.c', 'history.c', 'party.c',
    dependencies: [network_dep, test_support_dep, weak_keys_dep]),
  dependencies: [network_dep, test_support_dep])

# Through these the adversary sees each secret that a member makes.
secret_sources = ['flowsig_derive', 'flowsig_run_finish', 'flowsig_scalar_from_point',
  'flowsig_scalar_invert', 'flowsig_scalar_multiply', 'flowsig_scalar_random']

# NAME.c for each test, with the functions that it replaces by __wrap_ ones.
group_tests = {
  'balance': ['flowsig_sponsor_start'],
  'events': [],
  'histories': [],
  'liars': secret_sources + ['flowsig_group_message_write',
    'flowsig_node_prune', 'flowsig_node_take_path', 'flowsig_point_multiply'],
  'limits': [],
  'refusals': [],
  'secrecy': secret_sources + ['flowsig_node_prune'],
  'strangers': [],
  'wrong-steps': [],
}

foreach name, replaced : group_tests
  link_args = []
  foreach function : replaced
    link_args += '-Wl,--wrap=' + function
  endforeach
  program = executable(name, name + '.c', link_args: link_args,
    dependencies: party_dep, override_options: unoptimized)
  test('group-' + name, program,
    protocol: 'tap', suite: 'group', env: test_env, timeout: 300)
  if name in ['balance', 'histories', 'liars', 'limits', 'secrecy', 'strangers']
    benchmark('group-' + name, program, args: ['-m', 'slow'],
      protocol: 'tap', env: test_env, timeout: 3600)
  endif
endforeach

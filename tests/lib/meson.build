craft_dep = declare_dependency(
  link_with: static_library('craft', 'craft.c', 'forge.c', 'rig.c',
    dependencies: [weak_keys_dep, test_support_dep]),
  dependencies: [test_support_dep, weak_keys_dep])

siege_dep = declare_dependency(
  link_with: static_library('siege', 'siege.c', dependencies: [test_pki_dep, craft_dep]),
  include_directories: include_directories('.'),
  link_args: '-Wl,--wrap=flowsig_throttle_charge',
  dependencies: [test_pki_dep, craft_dep])

vector_generator = executable('make-vectors', 'make-vectors.c',
  dependencies: craft_dep)

linked_vector_generator = executable('make-linked-vectors',
  'make-linked-vectors.c', dependencies: craft_dep)

counted_tree_dep = declare_dependency(
  link_args: ['-Wl,--wrap=flowsig_hash_node', '-Wl,--wrap=flowsig_hash_node_pair'])

keyfiles_dep = declare_dependency(
  link_with: static_library('keyfiles', 'keyfiles.c', dependencies: craft_dep),
  compile_args: '-DVECTORS_DIR="@0@"'.format(meson.current_source_dir() / '../vectors'))

slow_cases = {'multiples': 'table-limit', 'pieces': 'key-limit'}

foreach name, extra : {
  'accept': [],
  'allocations': [],
  'arithmetic': [],
  'carriage': [],
  'certificates': [keyfiles_dep, test_pki_dep],
  'chaining': [],
  'conformance': declare_dependency(link_args: '-Wl,--wrap=PKCS8_encrypt'),
  'devices': [keyfiles_dep, test_pki_dep],
  'edges': [],
  'frames': test_pki_dep,
  'hashing': [],
  'flood': siege_dep,
  'kdf-cost': keyfiles_dep,
  'keyring': keyfiles_dep,
  'levels': [],
  'limits': cc.find_library('dl', required: false),
  'linked-flow': test_pki_dep,
  'linked-loss': [],
  'linked-tamper': cc.find_library('dl', required: false),
  'mldsa': keyfiles_dep,
  'multiples': [],
  'namesakes': test_pki_dep,
  'pieces': [test_pki_dep, cc.find_library('dl', required: false)],
  'private-keys': keyfiles_dep,
  'revocation': [test_pki_dep, declare_dependency(link_args: '-Wl,--wrap=X509_verify_cert')],
  'scheme-keys': keyfiles_dep,
  'scratch': test_pki_dep,
  'senders': [keyfiles_dep, test_pki_dep],
  'signer': [],
  'speakers': test_pki_dep,
  'stack': dependency('threads'),
  'standard-keys': keyfiles_dep,
  'subsets': counted_tree_dep,
  'tamper': [],
  'traps': [],
  'verifier': [],
}
  program = executable(name, name + '.c', dependencies: [extra, craft_dep],
    override_options: unoptimized)
  test(name, program, protocol: 'tap', suite: 'lib', env: test_env, timeout: 300)
  if name == 'hashing' and host_machine.cpu_family() == 'x86_64'
    test('hashing-without-sha-extensions', program,
      protocol: 'tap', suite: 'lib', timeout: 300,
      env: {'G_DEBUG': 'fatal-warnings', 'OPENSSL_ia32cap': ':~0x20000000'})
  endif
  if name in slow_cases
    test(slow_cases[name], program,
      args: ['-m', 'slow', '-p', '/' + name / slow_cases[name]],
      protocol: 'tap', suite: 'slow', env: test_env, timeout: 300)
  endif
endforeach

# It has threads, and ThreadSanitizer's stage runs the elements' suite.
sees_threads = get_option('b_sanitize') == 'thread'
test('queue',
  executable('queue', 'queue.c', sees_threads ? '../elements/tsan.c' : [],
    link_args: '-Wl,--wrap=flowsig_key_verify_levels,--wrap=g_thread_try_new',
    dependencies: [test_pki_dep, craft_dep, cc.find_library('dl', required: false)],
    export_dynamic: sees_threads,
    override_options: unoptimized),
  protocol: 'tap', suite: sees_threads ? ['lib', 'elements'] : 'lib', env: test_env,
  timeout: 300)

# As an application: against the shared library.
test('recording',
  executable('recording', 'recording.c', dependencies: [test_pki_dep, flowsig_dep]),
  protocol: 'tap', suite: 'lib', env: test_env)

test_json_dep = dependency('json-glib-1.0', required: get_option('tests'))
if test_json_dep.found()
  vectors_test = executable('vectors', 'vectors.c',
    dependencies: [test_support_dep, flowsig_dep, test_json_dep])
  foreach name, vectors : {
    'committed': files('../vectors/proofs.json'),
    'fresh': custom_target('lib-vectors', output: 'proofs.json',
      command: [vector_generator, '@OUTPUT@']),
  }
    test('vectors-' + name, vectors_test,
      args: [vectors, files('../vectors/linked.json')],
      protocol: 'tap', suite: 'lib', env: test_env)
  endforeach
endif

# The build fails unless each public header compiles alone.
lone_headers = []
foreach header : flowsig_headers
  name = import('fs').name(header)
  lone_headers += configure_file(input: 'header.c.in', output: name + '.c',
    configuration: {'HEADER': name})
endforeach
static_library('lone-headers', lone_headers,
  dependencies: flowsig_dep.partial_dependency(includes: true, compile_args: true))

test('layers', python, args: files('layers.py'), suite: 'lib', env: test_env)

nm = find_program('nm', required: false)
if nm.found() and host_machine.system() == 'linux'
  test('exports', python,
    args: [files('exports.py'), nm.full_path(), libflowsig, flowsig_headers],
    protocol: 'tap', suite: 'lib', env: test_env)
endif

if have_reference
  test('reference', python,
    args: [files('reference.py'), reference, flowsig_gir[0], flowsig_headers],
    suite: 'lib', env: test_env)
endif

if isal_dep.found()
  test('field',
    executable('field', 'field.c', '../../lib/linked/field-plain.c',
      include_directories: private_include, dependencies: [gobject_dep, isal_dep]),
    protocol: 'tap', suite: 'lib', env: test_env)
endif

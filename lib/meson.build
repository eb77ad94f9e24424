flowsig_headers = files(
  'include/flowsig/base.h',
  'include/flowsig/flowsig.h',
  'include/flowsig/frame.h',
  'include/flowsig/key.h',
  'include/flowsig/keyring.h',
  'include/flowsig/packet.h',
  'include/flowsig/signer.h',
  'include/flowsig/validity.h',
  'include/flowsig/verifier.h',
)

# Each folder, and its sources. docs/architecture.md says what they are for.
layers = [
  ['base', 'error', 'secret'],
  ['sha', 'engines', 'provider', 'sha', 'x86',
    ipsec_mb_dep.found() ? 'wide' : 'wide-absent'],
  ['token', 'diagnosis', 'engine', 'module', 'prompt', 'token'],
  ['scheme', 'dsa', 'ecdsa', 'ed25519', 'evp', 'evp-key', 'gmp/elgamal',
    'gmp/factors', 'gmp/ffs', 'gmp/ffs-key', 'gmp/modulus', 'gmp/native',
    'gmp/number', 'gmp/rabin', 'mldsa', 'multiples', 'rsa', 'scheme'],
  ['key', 'certificate', 'create', 'describe', 'file', 'item', 'kdf-cost', 'key',
    'names', 'passphrase', 'pem', 'pkcs12', 'private', 'sender', 'uri'],
  ['core', 'block', 'build', 'hash', 'proof', 'tree', 'tree-build'],
  ['format', 'detached', 'format', 'packet', 'pool', 'rtcp', 'rtp', 'rtp-write'],
  ['gate', 'flood', 'nonce', 'replay', 'throttle', 'tracker'],
  ['trust', 'authority', 'bindings', 'certified', 'keyring', 'origin', 'pieces',
    'policy', 'requested', 'revocation', 'succession', 'trust', 'trusted',
    'validity'],
  ['frame', 'bounds', 'chain', 'check', 'codec/aac', 'codec/codec', 'codec/h264',
    'codec/h265', 'codec/nal', 'codec/opus', 'codec/vp8', 'description', 'frame',
    'getters', 'number', 'track'],
  ['linked', 'block', 'carrier', 'code', 'collector', 'graph', 'hold', 'link',
    'linker', 'onetime', 'plan', 'recovery',
    isal_dep.found() ? 'field-isal' : 'field-plain'],
  ['verify', 'accept', 'crew', 'frames', 'levels', 'live', 'push', 'queue',
    'recording', 'verifier'],
  ['sign', 'frames', 'signer', 'signer-settings', 'tree'],
]
if have_groups
  flowsig_headers += files('include/flowsig/group.h')
  layers += [
    ['group', 'agreement', 'attempt', 'bd', 'ckd', 'curve', 'derive', 'epoch', 'gdh',
      'group', 'keytree', 'message', 'protocol', 'roster', 'sponsor', 'str', 'tgdh'],
  ]
endif

flowsig_sources = []
foreach layer : layers
  foreach i : range(1, layer.length())
    flowsig_sources += files(layer[0] / layer[i] + '.c')
  endforeach
endforeach

public_include = include_directories('include')
private_include = include_directories('.')
flowsig_private_deps = [gobject_dep, crypto_dep, gmp_dep, ipsec_mb_dep, isal_dep]

libflowsig = shared_library('flowsig-' + api_version, flowsig_sources,
  # Shorter calls, out of the library and within it: each packet makes dozens.
  c_args: ['-DG_LOG_DOMAIN="flowsig"', cc.get_supported_arguments('-fno-plt')],
  link_args: cc.get_supported_link_arguments('-Wl,-Bsymbolic-functions'),
  include_directories: [public_include, private_include],
  dependencies: flowsig_private_deps,
  gnu_symbol_visibility: 'hidden',
  version: '0.0.0',
  install: true)

flowsig_dep = declare_dependency(
  link_with: libflowsig,
  include_directories: public_include,
  dependencies: gobject_dep)
meson.override_dependency('flowsig-' + api_version, flowsig_dep)

# The same objects with their hidden symbols in reach, for the command and tests.
flowsig_internal_dep = declare_dependency(
  link_with: static_library('flowsig-internal',
    objects: libflowsig.extract_all_objects(recursive: false)),
  include_directories: [public_include, private_include],
  dependencies: flowsig_private_deps)

install_headers(flowsig_headers, subdir: 'flowsig-' + api_version / 'flowsig')
import('pkgconfig').generate(libflowsig,
  name: 'flowsig-' + api_version,
  description: 'Per-packet signatures for RTP and other flows',
  subdirs: 'flowsig-' + api_version,
  requires: 'gobject-2.0')

# The scanner loads the library, as do the interpreters that use its output.
introspection = get_option('introspection').require(
  get_option('b_sanitize') == 'none',
  error_message: 'a sanitized library cannot be introspected',
).disable_auto_if(meson.is_cross_build())
build_introspection = dependency('gobject-introspection-1.0',
  required: introspection).found()
# A fault in a comment fails any build that is meant for testing.
strict_comments = get_option('werror') or get_option('tests').enabled()
if build_introspection
  flowsig_gir = import('gnome').generate_gir(libflowsig,
    sources: [flowsig_headers, flowsig_sources],
    namespace: 'Flowsig',
    nsversion: api_version,
    identifier_prefix: 'Flowsig',
    symbol_prefix: 'flowsig',
    header: have_groups ? ['flowsig/flowsig.h', 'flowsig/group.h']
      : 'flowsig/flowsig.h',
    includes: 'GObject-2.0',
    export_packages: 'flowsig-' + api_version,
    extra_args: '--quiet',
    fatal_warnings: strict_comments,
    install: true)
endif

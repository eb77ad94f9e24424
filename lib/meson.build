flowsig_headers = files(
  'include/flowsig/base.h',
  'include/flowsig/flowsig.h',
  'include/flowsig/key.h',
  'include/flowsig/keyring.h',
  'include/flowsig/packet.h',
  'include/flowsig/signer.h',
  'include/flowsig/verifier.h',
)

flowsig_sources = files(
  'base/error.c',
  'base/secret.c',
  'chain/chain.c',
  'chain/code.c',
  'chain/graph.c',
  'chain/hash.c',
  'chain/nonce.c',
  'chain/onetime.c',
  'chain/plan.c',
  'chain/sha-x86.c',
  'chain/sha.c',
  'chain/tree.c',
  'flow/announcer.c',
  'flow/bindings.c',
  'flow/certified.c',
  'flow/check.c',
  'flow/collector.c',
  'flow/holder.c',
  'flow/judge.c',
  'flow/lead.c',
  'flow/linker.c',
  'flow/packet.c',
  'flow/pool.c',
  'flow/proved.c',
  'flow/recovery.c',
  'flow/replay.c',
  'flow/requested.c',
  'flow/sealer.c',
  'flow/signer-settings.c',
  'flow/signer.c',
  'flow/throttle.c',
  'flow/trust.c',
  'flow/trusted.c',
  'flow/verifier.c',
  'key/authority.c',
  'key/certificate.c',
  'key/effort.c',
  'key/file.c',
  'key/item.c',
  'key/key.c',
  'key/keyring.c',
  'key/passphrase.c',
  'key/pem.c',
  'key/policy.c',
  'key/private.c',
  'key/sender.c',
  'scheme/bignum.c',
  'scheme/dsa.c',
  'scheme/ecdsa.c',
  'scheme/ed25519.c',
  'scheme/elgamal.c',
  'scheme/evp.c',
  'scheme/factors.c',
  'scheme/ffs-key.c',
  'scheme/ffs.c',
  'scheme/historic.c',
  'scheme/mldsa.c',
  'scheme/modulus.c',
  'scheme/native.c',
  'scheme/number.c',
  'scheme/rabin.c',
  'scheme/rsa.c',
  'scheme/scheme.c',
  'token/engine.c',
  'token/module.c',
  'token/prompt.c',
  'token/token.c',
  'token/trouble.c',
  'token/uri.c',
  'wire/carriage.c',
  'wire/link.c',
  'wire/pieces.c',
  'wire/proof.c',
  'wire/rtcp.c',
  'wire/rtp.c',
)

if have_groups
  flowsig_headers += files('include/flowsig/group.h')
  flowsig_sources += files(
    'group/agreement.c',
    'group/attempt.c',
    'group/bd.c',
    'group/ckd.c',
    'group/curve.c',
    'group/derive.c',
    'group/epoch.c',
    'group/gdh.c',
    'group/group.c',
    'group/keytree.c',
    'group/letter.c',
    'group/protocol.c',
    'group/roster.c',
    'group/sponsor.c',
    'group/str.c',
    'group/tgdh.c',
  )
endif

public_include = include_directories('include')
private_include = include_directories('.')
flowsig_private_deps = [gobject_dep, crypto_dep, gmp_dep, isal_dep]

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
if build_introspection
  import('gnome').generate_gir(libflowsig,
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
    fatal_warnings: get_option('werror'),
    install: true)
endif

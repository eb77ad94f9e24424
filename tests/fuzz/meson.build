# NAME.c for each target, with the functions that it replaces by __wrap_ ones.
fuzz_targets = {
  'captures': [],
  'group': [],
  'keys': ['flowsig_read_key_file', 'flowsig_module_for_location',
    'flowsig_item_unlocks_within'],
  'packets': ['flowsig_key_verify', 'flowsig_key_verify_levels'],
  'payloads': [],
  'pieces': [],
  'stream': [],
  'tracks': ['flowsig_key_verify_levels'],
}

fuzz_deps = [commands_dep, test_pki_dep, weak_keys_dep]
if have_groups
  fuzz_deps += declare_dependency(
    link_with: static_library('fuzz-party', '../group/party.c',
      dependencies: [network_dep, test_support_dep, weak_keys_dep],
      build_by_default: false),
    include_directories: include_directories('../group'),
    dependencies: network_dep)
endif
fuzz_include = include_directories('../lib')
fuzz_support = static_library('fuzz-support',
  'edits.c', 'frames.c', 'fuzz.c', 'samples.c', '../lib/keyfiles.c',
  dependencies: fuzz_deps,
  build_by_default: false)

fuzzers = []
foreach name, replaced : fuzz_targets
  if name == 'group' and not have_groups
    continue
  endif
  # The media module is linked in, so that its code is fuzzed too.
  has_libav = name == 'payloads' and avformat_dep.found()
  deps = has_libav ? fuzz_deps + libav_deps : fuzz_deps
  # Declared in every build, so that clang-tidy knows how to read it.
  code = static_library('fuzz-' + name, name + '.c',
    has_libav ? libav_sources : [],
    c_args: '-DHAVE_LIBAV=@0@'.format(has_libav.to_int()),
    include_directories: fuzz_include,
    dependencies: deps,
    build_by_default: false)
  if get_option('fuzzers')
    link_args = ['-fsanitize=fuzzer']
    foreach function : replaced
      link_args += '-Wl,--wrap=' + function
    endforeach
    fuzzers += executable(name, link_whole: [code, fuzz_support],
      link_args: link_args, dependencies: deps)
  endif
endforeach
if get_option('fuzzers')
  alias_target('fuzzers', fuzzers)
endif

test_pcap_dep = dependency('libpcap', required: false)

# Links neither form of the library, so that each test can choose its own.
test_support_dep = declare_dependency(
  link_with: static_library('test-support', 'captures.c', 'scratch.c', 'support.c',
    c_args: test_pcap_dep.found() ? ['-DHAVE_PCAP'] : [],
    include_directories: public_include,
    dependencies: [gobject_dep, test_pcap_dep]),
  include_directories: [public_include, include_directories('.')],
  dependencies: gobject_dep)

test_pki_dep = declare_dependency(
  link_with: static_library('test-pki', 'link.c', 'pki.c',
    dependencies: [crypto_dep, test_support_dep]),
  dependencies: [crypto_dep, test_support_dep])

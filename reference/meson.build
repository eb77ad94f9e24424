gi_docgen = find_program('gi-docgen', required: get_option('doc').require(
  build_introspection, error_message: 'the reference is made from the introspection data'))
have_reference = gi_docgen.found()
if not have_reference
  subdir_done()
endif

reference = custom_target('reference',
  input: flowsig_gir[0],
  output: 'flowsig-' + api_version,
  command: [gi_docgen, 'generate', '--quiet', '--no-namespace-dir',
    strict_comments ? '--fatal-warnings' : [],
    '--config', configure_file(input: 'flowsig.toml.in', output: 'flowsig.toml',
      configuration: {'VERSION': meson.project_version()}),
    '--content-dir', meson.current_source_dir(),
    '--output-dir', '@OUTPUT@', '@INPUT@'],
  depend_files: 'overview.md',
  install: true,
  install_dir: get_option('datadir') / 'doc',
  install_tag: 'doc')

bundle = find_program('bundle')
have_web = find_program('npm', required: get_option('web')).found()
if have_web
  # Naming the lock file has Meson configure again when it changes.
  fetched = run_command(bundle, 'fetch', meson.current_build_dir(),
    files('package-lock.json'), check: false)
  have_web = get_option('web').require(fetched.returncode() == 0,
    error_message: 'npm could not get its packages:\n' + fetched.stderr()).allowed()
endif

page_folder = get_option('datadir') / 'flowsig'
if have_web
  web = custom_target('web',
    output: ['verify.html', 'player.js', 'index.js'],
    command: [bundle, 'build', meson.current_build_dir()],
    depend_files: ['build.js', 'package.json', 'package-lock.json'],
    depfile: 'verify.d',
    install: true,
    install_dir: [page_folder, page_folder, false])
endif

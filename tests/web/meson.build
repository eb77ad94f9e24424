# Debian's Selenium and gi are for the system's Python.
web_python = disabler()
foreach name : ['/usr/bin/python3', 'python3']
  found = find_program(name, required: false)
  if not web_python.found() and found.found()
    if run_command(found, '-c', 'import gi, selenium', check: false).returncode() == 0
      web_python = found
    endif
  endif
endforeach

web_env = frame_env + {
  'FLOWSIG_WEB': meson.project_build_root() / 'web',
  'FLOWSIG_PLUGIN': plugin.full_path(),
}

# The guide's gst-launch-1.0 must find the plugin, as in the examples.
guide_env = web_env + {
  'GIO_USE_PROXY_RESOLVER': 'dummy',
  'GST_PLUGIN_PATH_1_0': plugin_build_dir,
  'GST_REGISTRY_1_0': meson.current_build_dir() / 'registry.bin',
}

foreach name : ['agreement', 'demo', 'guide', 'library', 'live', 'page', 'verifier']
  # A browser that is short of time drops pictures and sound.
  is_live = name in ['demo', 'guide', 'live', 'page']
  test('web-' + name, web_python,
    args: ['-B', files('test_' + name + '.py')],
    env: name == 'guide' ? guide_env : web_env,
    depends: [frame_programs, web],
    suite: 'web',
    is_parallel: not is_live,
    priority: is_live ? -1 : 1,
    timeout: 900)
endforeach

benchmark('browser', web_python,
  args: ['-B', files('benchmark.py')],
  env: web_env,
  depends: [frame_programs, web],
  timeout: 1800)

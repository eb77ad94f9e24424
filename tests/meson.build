python = find_program('python3')

test_env = environment()
test_env.set('G_DEBUG', 'fatal-warnings')
test_env.set('G_SLICE', 'always-malloc')
test_env.set('PYTHONDONTWRITEBYTECODE', '1')

gst_check_dep = dependency('gstreamer-check-1.0', version: '>= 1.22',
  required: get_option('tests'), disabler: true)

gst_test_env = environment({
  'CK_DEFAULT_TIMEOUT': '120',
  'G_SLICE': 'always-malloc',
  'GST_PLUGIN_PATH_1_0': plugin_build_dir,
  'GST_REGISTRY_1_0': meson.current_build_dir() / 'registry.bin',
  'PYTHONDONTWRITEBYTECODE': '1',
})

# A test's own code runs too briefly to repay the optimizer.
unoptimized = ['optimization=0']

subdir('support')
subdir('lib')
if have_groups
  subdir('group')
endif
subdir('tools')
subdir('token')
subdir('fips')
subdir('elements')
subdir('pipelines')
subdir('frames')
subdir('independent')
subdir('docs')
subdir('examples')
if have_web and avformat_dep.found() and json_dep.found()
  subdir('web')
endif
subdir('benchmarks')
subdir('fuzz')

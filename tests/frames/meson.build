frame_judge = executable('judge', 'judge.c',
  dependencies: [flowsig_dep, test_support_dep])
frame_player = executable('play', 'play.c',
  c_args: '-DTEST_PLUGIN_FILE="@0@"'.format(plugin.full_path()),
  dependencies: [gst_dep, dependency('gstreamer-app-1.0'),
    dependency('gstreamer-video-1.0')])

frame_env = test_pipeline_env + {
  'FLOWSIG_COMMAND': flowsig_command.full_path(),
  'FLOWSIG_JUDGE': frame_judge.full_path(),
  'FLOWSIG_PLAY': frame_player.full_path(),
  'LC_ALL': 'C.UTF-8',
}
frame_programs = [flowsig_command, frame_judge, frame_player, media_module, plugin]

foreach name : avformat_dep.found() and json_dep.found() ? ['containers', 'export', 'files', 'intact'] : []
  test('frames-' + name, python,
    args: ['-B', files('test_' + name + '.py')],
    env: frame_env,
    depends: frame_programs,
    suite: 'frames',
    priority: 1,
    timeout: 600)
endforeach

have_group_elements = have_groups and cpg_dep.found()
group_element_sources = []
if have_group_elements
  subdir('group')
endif

plugin_strings = configuration_data()
plugin_strings.set_quoted('origin', get_option('package-origin'))

plugin = shared_module('gstflowsig',
  'common/buffer.c',
  'common/explain.c',
  'common/fault.c',
  'common/key.c',
  'common/keyring.c',
  'common/meta.c',
  'common/monitor.c',
  'common/pads.c',
  'common/props.c',
  'common/sequencer.c',
  'common/timer.c',
  'common/trust.c',
  'frame/caps.c',
  'frame/inputs.c',
  'frame/sign.c',
  'frame/sign-props.c',
  'frame/timeline.c',
  'frame/verify.c',
  'frame/verify-props.c',
  'rtp/cadence.c',
  'rtp/caps.c',
  'rtp/payloader.c',
  'rtp/relay.c',
  'rtp/sign.c',
  'rtp/sign-blocks.c',
  'rtp/sign-lists.c',
  'rtp/sign-pads.c',
  'rtp/sign-props.c',
  'rtp/sign-settings.c',
  'rtp/sign-warnings.c',
  'rtp/verify.c',
  'rtp/verify-hooks.c',
  'rtp/verify-props.c',
  'rtp/verify-warnings.c',
  'src/format.c',
  'src/gate.c',
  'src/inlet.c',
  'src/outlet.c',
  'src/rtsp.c',
  'src/sdp.c',
  'src/src.c',
  'src/src-props.c',
  'src/stream.c',
  'src/track.c',
  'plugin.c',
  group_element_sources,
  c_args: ['-DHAVE_GROUP_ELEMENTS=@0@'.format(have_group_elements.to_int()),
    '-DPACKAGE_ORIGIN=' + plugin_strings.get('origin')],
  dependencies: [flowsig_dep, gst_dep, cpg_dep, dependency('gio-2.0'),
    dependency('gstreamer-sdp-1.0')],
  gnu_symbol_visibility: 'hidden',
  install: true,
  # The loader may not search this prefix for the library.
  install_rpath: get_option('prefix') == '/usr' ? '' : '$ORIGIN/..',
  install_dir: get_option('libdir') / 'gstreamer-1.0')

plugin_build_dir = meson.current_build_dir()

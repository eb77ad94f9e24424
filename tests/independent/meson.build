independent_env = test_env
independent_env.set('FLOWSIG_VECTOR_GENERATOR', vector_generator.full_path())

# Runs nothing that was built, so once is enough for all builds.
test('independent-model', python,
  args: [files('test_vectors.py'), 'Committed', 'BitFlips'],
  env: independent_env,
  suite: 'model',
  timeout: 300)

test('independent-verifier', python,
  args: [files('test_vectors.py'), 'Fresh'],
  env: independent_env,
  depends: vector_generator,
  suite: 'independent',
  timeout: 300)

independent_env.set('FLOWSIG_LINKED_VECTOR_GENERATOR',
  linked_vector_generator.full_path())

test('independent-linked', python,
  args: files('test_linked.py'),
  env: independent_env,
  depends: linked_vector_generator,
  suite: 'independent',
  timeout: 300)

packet_filter = executable('filter', 'filter.c', dependencies: flowsig_dep)
independent_env.set('FLOWSIG_FILTER', packet_filter.full_path())
independent_env.set('FLOWSIG_COMMAND', flowsig_command.full_path())

test('independent-agreement', python,
  args: files('test_agreement.py'),
  env: independent_env,
  depends: [packet_filter, flowsig_command],
  suite: 'independent',
  timeout: 600)

independent_frames_env = {'FLOWSIG_JUDGE': frame_judge.full_path()}
if avformat_dep.found()
  independent_frames_env += {'FLOWSIG_COMMAND': flowsig_command.full_path()}
endif

test('independent-frames', python,
  args: ['-B', files('test_frames.py')],
  env: test_pipeline_env + independent_frames_env,
  depends: [frame_judge, flowsig_command, media_module],
  suite: 'independent',
  timeout: 300)

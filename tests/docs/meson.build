test('links', python, args: files('links.py'), suite: 'docs', env: test_env)

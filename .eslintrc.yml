root: true
extends: eslint:recommended
env: {browser: true, es2020: true}
parserOptions: {ecmaVersion: 2020}
rules:
  eqeqeq: error
  prefer-const: error
  semi: error
  max-len: [error, 132]

import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  { files: ['**/*.js'], languageOptions: { globals: globals.node } },
  { files: ['test/{browser,page}.test.js'], languageOptions: { globals: globals.browser } },
  {
    files: ['src/**/*.ts'],
    extends: ts.configs.strictTypeChecked,
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      // What an expression gives is known only to the caller, who says so by a type argument.
      '@typescript-eslint/no-unnecessary-type-parameters': 'off',
    },
  },
);

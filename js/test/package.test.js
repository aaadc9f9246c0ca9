// The package as it is published, installed outside the checkout. It packs what has been built.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { after, before, test } from 'node:test';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const home = mkdtempSync(path.join(tmpdir(), 'restride-'));

function execute(program, args, cwd = home) {
  return execFileSync(program, args, { cwd, encoding: 'utf8', stdio: 'pipe' });
}

function node(name, source) {
  writeFileSync(path.join(home, name), source);
  return execute(process.execPath, [name]);
}

before(() => {
  const tarball = execute(
    'npm',
    ['pack', '--ignore-scripts', '--pack-destination', home],
    ROOT,
  ).trim();
  writeFileSync(path.join(home, 'package.json'), '{"type": "module"}');
  execute('npm', ['install', '--offline', '--no-audit', `./${tarball}`]);
});

after(() => rmSync(home, { recursive: true }));

test('the module is under 440 KiB', () => {
  const { size } = statSync(path.join(home, 'node_modules/restride/dist/restride.wasm'));
  assert.ok(size < 440 * 1024, `it has ${size} bytes`);
});

test('it runs without TensorFlow.js, also from CommonJS', () => {
  assert.equal(
    node(
      'a.cjs',
      `import('restride').then(({ run }) =>
    console.log(run('flip(x)', { x: { data: Int8Array.of(1, 2) } }).data.join()))`,
    ),
    '2,1\n',
  );
});

test('the examples of the manuals run, and pass the type checker', () => {
  symlinkSync(
    path.join(ROOT, 'node_modules/@tensorflow'),
    path.join(home, 'node_modules/@tensorflow'),
  );
  const examples = ['README.md', '../README.md', '../docs/javascript.md'].flatMap(file =>
    Array.from(
      readFileSync(path.join(ROOT, file), 'utf8').matchAll(/^```[jt]s\n(.*?)^```/gms),
      match => match[1],
    ),
  );
  assert.ok(examples.length >= 4);
  examples.forEach((source, i) => writeFileSync(path.join(home, `example${i}.ts`), source));
  execute(path.join(ROOT, 'node_modules/.bin/tsc'), [
    '--strict',
    '--module',
    'nodenext',
    '--target',
    'es2022',
    '--skipLibCheck',
    ...examples.map((_, i) => `example${i}.ts`),
  ]);
  examples.forEach((source, i) => {
    const promised = Array.from(source.matchAll(/\/\/ prints (.*)/g), match => `${match[1]}\n`);
    assert.equal(execute(process.execPath, [`example${i}.js`]), promised.join(''));
  });
});

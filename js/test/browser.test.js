// In Chromium: WebGL 2 against the CPU, and the page. Its renderer may be software, which shows
// that the shaders are right and nothing about their speed.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { after, afterEach, before, beforeEach, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { chromium } from 'playwright-core';
import { serve } from '../scripts/serve.js';

const SCALE = Number(process.env.TEST_SCALE ?? 1);
const ROOT = fileURLToPath(new URL('..', import.meta.url));
const executablePath =
  process.env.CHROMIUM ??
  process.env.PATH.split(path.delimiter)
    .map(folder => path.join(folder, 'chromium'))
    .find(existsSync);

let browser, server, page, complaints;

before(async () => {
  assert.ok(executablePath, 'chromium is not on the PATH, and CHROMIUM does not name it');
  server = await serve(ROOT);
  browser = await chromium.launch({
    executablePath,
    args: ['--use-angle=swiftshader', '--enable-unsafe-swiftshader', '--disable-quic'],
  });
});

after(async () => {
  await browser?.close();
  server?.close();
});

beforeEach(async () => {
  page = await browser.newPage();
  complaints = [];
  page.on('pageerror', error => complaints.push(error.message));
  page.on('console', message => {
    if (message.type() === 'error' || /INVALID_/.test(message.text()))
      complaints.push(message.text());
  });
});

afterEach(async () => {
  await page.close();
  assert.deepEqual(complaints, []);
});

async function open() {
  await page.goto(`${server.url}/dist/page/`);
  await page.waitForSelector('#result canvas');
  await page.evaluate(async () => {
    window.restride = await import('/dist/index.js');
    window.chains = await import('/test/chains.js');
  });
}

// ---- WebGL 2 ----

for (const packed of [true, false]) {
  const options = { backend: 'gles-fragment', packed };
  const name = packed ? 'packed' : 'unpacked';

  test(`WebGL 2 gives the CPU's bytes, ${name}`, async () => {
    await open();
    const { bytes, draws, formats, kept } = await page.evaluate(
      ([options, count]) => {
        const { restride, chains } = window;
        const seen = { draws: 0, formats: new Set(), textures: 0 };
        const spy = (method, note) => {
          const real = WebGL2RenderingContext.prototype[method];
          WebGL2RenderingContext.prototype[method] = function (...args) {
            note(args);
            return real.apply(this, args);
          };
        };
        spy('drawArrays', () => seen.draws++);
        spy('texStorage2D', args => seen.formats.add(args[2]));
        spy('createTexture', () => seen.textures++);
        spy('deleteTexture', () => seen.textures--);

        const r = new chains.Random(0);
        const check = job => chains.compare(restride, job, options, { backend: 'cpu' });
        const on = (expression, dtype, shape, more) =>
          check({ expression, inputs: { x: r.tensor(dtype, shape), ...more } });
        const many = Object.fromEntries(
          chains.range(40).map(i => [`x${i}`, r.tensor('uint8', [5, i % 4])]),
        );
        let bytes = check({ expression: `concatenate([${Object.keys(many)}], 1)`, inputs: many });
        for (const dtype of ['uint8', 'float16', 'float32', 'int64', 'complex128'])
          bytes += on('x.T', dtype, [37, 61]);
        bytes += on('flip(x)', 'uint16', [100_001]); // wider than a texture
        bytes += on('rot90(x)', 'uint8', [600, 801, 3]); // in several strips
        bytes += on('x.T.reshape(100, 101).T', 'int32', [100, 101]);
        bytes += on('x[i]', 'float32', [9, 5], { i: { data: Int32Array.of(8, -9, 3) } });
        const kept = seen.textures; // so far no program has had constants to keep
        for (const seed of chains.range(count))
          bytes += check(chains.randomJob(restride, seed, 2000));
        return { bytes, draws: seen.draws, formats: [...seen.formats], kept };
      },
      [options, 40 * SCALE],
    );
    const [R8UI, RGBA8UI] = [0x8232, 0x8d7c];
    assert.deepEqual([formats.includes(RGBA8UI), formats.includes(R8UI)], [packed, !packed]);
    assert.ok(bytes > 1e6 && draws >= 50);
    assert.equal(kept, 1); // the device's canary
  });

  test(`tensors wrap into the layers of small textures, ${name}`, async () => {
    await page.addInitScript(() => (window.process = { env: { RESTRIDE_GL_LIMITS: 'side=16' } }));
    await open();
    assert.match(
      await page.evaluate(options => {
        const { restride, chains } = window;
        const inputs = { x: new chains.Random(0).tensor('int16', [70, 91]) };
        chains.compare(restride, { expression: 'x.T', inputs }, options);
        return restride.plan('x.T', inputs, options).explain();
      }, options),
      /sampler2DArray/,
    );
  });
}

test('a lost context is an error for its plans, and new plans get another', async () => {
  await open();
  assert.deepEqual(
    await page.evaluate(() => {
      const { getContext } = HTMLCanvasElement.prototype;
      let context;
      HTMLCanvasElement.prototype.getContext = function (...args) {
        return (context = getContext.apply(this, args));
      };
      const inputs = { x: { data: Uint8Array.of(1, 2, 3) } };
      const make = () => window.restride.plan('flip(x)', inputs, { backend: 'gles-fragment' });
      const old = make();
      context.getExtension('WEBGL_lose_context').loseContext();
      try {
        return old.run(inputs);
      } catch ({ status, message }) {
        const fresh = make();
        old.free();
        return [status, /was lost/.test(message), [...fresh.run(inputs).data]];
      }
    }),
    ['system', true, [3, 2, 1]],
  );
});

// Until the browser learns of a loss, calls do nothing and raise no error.
for (const [name, method, reads] of [
  ['a read that leaves its buffer untouched', 'readPixels', 'nothing'],
  ['a read that gives zeros', 'readPixels', 'zeros'],
  ['a draw that never happens', 'drawArrays', 'old texels'],
]) {
  test(`${name} is no success, though the context seems alive`, async () => {
    await open();
    assert.deepEqual(
      await page.evaluate(
        ([method, reads]) => {
          const inputs = { x: { data: Uint8Array.of(1, 2, 3) } };
          const make = () => window.restride.plan('flip(x)', inputs, { backend: 'gles-fragment' });
          const old = make();
          old.run(inputs);

          const { prototype } = WebGL2RenderingContext;
          let lost;
          for (const call of ['drawArrays', 'clearBufferuiv', 'readPixels']) {
            const real = prototype[call];
            prototype[call] = function (...args) {
              if (call === method) lost ??= this;
              const isRead = call === 'readPixels';
              if (this !== lost || (isRead && reads === 'old texels')) real.apply(this, args);
              else if (isRead && reads === 'zeros') args[6].fill(0);
            };
          }
          const out = { data: Uint8Array.of(7, 7, 7) };
          try {
            return old.run({ x: { data: Uint8Array.of(4, 5, 6) } }, { out });
          } catch ({ status, message }) {
            const fresh = make().run(inputs);
            return [status, /was lost/.test(message), [...out.data], [...fresh.data]];
          }
        },
        [method, reads],
      ),
      ['system', true, [7, 7, 7], [3, 2, 1]],
    );
  });
}

test('WebGL 2 works in a worker', async () => {
  await page.route('**/blank', route =>
    route.fulfill({ contentType: 'text/html', body: '<link rel="icon" href="data:,">' }),
  );
  await page.goto(`${server.url}/blank`);
  assert.deepEqual(
    await page.evaluate(
      url =>
        new Promise(resolve => {
          const source = `import('${url}/dist/index.js')
      .then(({ run }) => [...run('flip(x)', { x: { data: Int8Array.of(1, 2) } }, { backend: 'gles-fragment' }).data])
      .catch(String).then(result => postMessage(result))`;
          new Worker(URL.createObjectURL(new Blob([source]))).onmessage = ({ data }) =>
            resolve(data);
        }),
      server.url,
    ),
    [2, 1],
  );
});

test('the plug-in works in a bundle', async () => {
  const contents = `import { calls } from 'restride/tfjs';
    import * as tf from '@tensorflow/tfjs-core';
    import '@tensorflow/tfjs-backend-cpu';
    const y = tf.transpose(tf.reshape(tf.range(0, 60000), [200, 300]));
    export default [y.dataSync()[201], calls().Transpose.restride];`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: ROOT },
    bundle: true,
    format: 'esm',
    write: false,
  });
  await page.route('**/dist/bundle.js', route =>
    route.fulfill({ contentType: 'text/javascript', body: outputFiles[0].text }),
  );
  await open();
  assert.deepEqual(
    await page.evaluate(async () => (await import('/dist/bundle.js')).default),
    [301, 1],
  );
});

// ---- The page ----

const textOf = id => page.textContent(`#${id}`);

/** Two by one pixels: red, then blue. */
const makeImage = () =>
  page.evaluate(() => {
    const canvas = Object.assign(document.createElement('canvas'), { width: 2, height: 1 });
    canvas
      .getContext('2d')
      .putImageData(new ImageData(Uint8ClampedArray.of(255, 0, 0, 255, 0, 0, 255, 255), 2), 0, 0);
    return canvas.toDataURL().split(',')[1];
  });

const resultPixels = () =>
  page.$eval('#result canvas', canvas => [
    ...canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data,
  ]);

async function waitFor(id, text) {
  await page.locator(`#${id}`, { hasText: text }).waitFor({ timeout: 10_000 });
}

test('the page shows the result, the plan, the shader and the time for a chosen image', async () => {
  await open();
  await page.setInputFiles('#file', {
    name: 'a.png',
    mimeType: 'image/png',
    buffer: Buffer.from(await makeImage(), 'base64'),
  });
  await waitFor('input', 'uint8 (1, 2, 3)');
  await page.fill('#expression', 'rot90(x)');
  await waitFor('result', 'uint8 (2, 1, 3)');
  for (const backend of ['cpu', 'packed', 'unpacked', 'reference']) {
    await page.selectOption('#backend', backend);
    const onGpu = backend.endsWith('packed');
    assert.deepEqual(await resultPixels(), [0, 0, 255, 255, 255, 0, 0, 255]);
    assert.match(await textOf('plan'), new RegExp(`^${onGpu ? 'gles-fragment' : backend}`, 'm'));
    assert.match(await textOf('shader'), onGpu ? /#version 300 es/ : /^None/);
    assert.match(await textOf('time'), /^[\d.]+ ms to run/);
  }
});

test('the page takes a dropped image, and refuses what is none', async () => {
  await open();
  const drop = base64 =>
    page.evaluate(text => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(
        new File([Uint8Array.from(atob(text), c => c.charCodeAt(0))], '<b>a</b>.png'),
      );
      document.body.dispatchEvent(
        new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }),
      );
    }, base64);
  await drop(await makeImage());
  await waitFor('result', 'uint8 (1, 2, 3)');
  assert.deepEqual(await resultPixels(), [0, 0, 255, 255, 255, 0, 0, 255]);
  await drop(btoa('no image'));
  await waitFor('error', '<b>a</b>.png is not an image');
});

test('every example of the page is drawn', async () => {
  await open();
  const examples = await page.locator('#example option').allTextContents();
  assert.ok(examples.length > 3);
  for (const label of examples) {
    await page.selectOption('#example', { label });
    assert.deepEqual(
      [await textOf('error'), (await page.locator('#result canvas').count()) > 0],
      ['', true],
    );
  }
});

test('typed text stays text', async () => {
  await open();
  const markup = '<img id="planted" src="data:,">';
  await page.fill('#expression', `x.astype('${markup}')`);
  await waitFor('error', markup);
  assert.equal(await page.locator('#planted').count(), 0);
  assert.equal(await textOf('result'), '');

  await page.selectOption('#backend', 'packed');
  await page.fill('#expression', `x.T # ${markup}`);
  await waitFor('shader', '#version');
  assert.doesNotMatch((await textOf('shader')) + (await textOf('plan')), /planted/);

  await page.fill('#expression', 'tile(x, (20, 20, 1))');
  await waitFor('error', 'this page makes up to');
});

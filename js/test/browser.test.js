// In Chromium: WebGL 2 against the CPU, lost contexts, a worker and a bundle. Its renderer may be
// software, which shows that the shaders are right and nothing about their speed.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { build } from 'esbuild';
import { browser, page, ROOT, server } from './browser.js';

const SCALE = Number(process.env.TEST_SCALE ?? 1);

async function open() {
  await page.goto(`${server.url}/dist/page/`);
  await page.waitForSelector('#result canvas');
  await page.evaluate(async () => {
    window.restride = await import('/dist/index.js');
    window.chains = await import('/test/chains.js');
  });
}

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

// It comes last, since the browser may refuse WebGL afterwards.
test("no run gives wrong bytes while the browser's GPU process dies", async () => {
  await open();
  const session = await browser.newBrowserCDPSession();
  const crash = page
    .waitForEvent('console', message => message.text() === 'running')
    .then(() => session.send('Browser.crashGpuProcess'));
  const outcome = await page.evaluate(() => {
    const x = { data: new Uint32Array(4096) };
    const flip = window.restride.plan('flip(x)', { x }, { backend: 'gles-fragment' });
    console.log('running');
    try {
      // The browser's own report of the loss cannot arrive until this returns.
      for (const stop = performance.now() + 60_000; performance.now() < stop;) {
        const wanted = ++x.data[4095];
        if (flip.run({ x }).data[0] !== wanted) return 'wrong bytes';
      }
      return 'no error';
    } catch ({ message }) {
      return message;
    }
  });
  await crash;
  assert.match(outcome, /the context was lost/);
});

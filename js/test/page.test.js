// The page, in Chromium, as a visitor uses it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { complaints, page, server } from './browser.js';

const textOf = id => page.innerText(`#${id}`);

async function waitFor(id, text) {
  await page.locator(`#${id}`, { hasText: text }).waitFor();
}

async function open() {
  await page.goto(`${server.url}/dist/page/`);
  await page.waitForSelector('#result canvas');
}

const RED_AND_BLUE = ['red', 'blue'];

/** Upright stripes of these colours, in base 64. */
const makeImage = (width, height, colours, type = 'image/png') =>
  page.evaluate(
    ([width, height, colours, type]) => {
      const canvas = Object.assign(document.createElement('canvas'), { width, height });
      const context = canvas.getContext('2d', { willReadFrequently: true });
      colours.forEach((colour, i) => {
        context.fillStyle = colour;
        context.fillRect((i * width) / colours.length, 0, width / colours.length, height);
      });
      return canvas.toDataURL(type).split(',')[1];
    },
    [width, height, colours, type],
  );

async function choose(name, base64) {
  const chooser = page.waitForEvent('filechooser');
  await page.click('#choose');
  await (
    await chooser
  ).setFiles({ name, mimeType: 'image/*', buffer: Buffer.from(base64, 'base64') });
  await page.getByText(name, { exact: true }).waitFor();
}

/** Returns once the result is that of the new expression. */
async function type(expression) {
  await page.fill('#expression', expression);
  await page.dispatchEvent('#backend', 'change');
}

const resultPixels = () =>
  page.$eval('#result canvas', canvas => [
    ...canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data,
  ]);

const captions = async () =>
  (await page.locator('#result figcaption').allInnerTexts()).map(text => text.split('\n'));

test('the page shows the result, the plan, the shader and the time for a chosen image', async () => {
  await open();
  await choose('a.png', await makeImage(2, 1, RED_AND_BLUE));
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
  await drop(await makeImage(2, 1, RED_AND_BLUE));
  await waitFor('result', 'uint8 (1, 2, 3)');
  assert.deepEqual(await resultPixels(), [0, 0, 255, 255, 255, 0, 0, 255]);
  assert.equal(await textOf('name'), '<b>a</b>.png');
  await drop(btoa('no image'));
  await waitFor('error', '<b>a</b>.png is not an image');
  assert.equal(await textOf('name'), '<b>a</b>.png');
});

test('every example of the page is drawn', async () => {
  await open();
  const examples = await page.locator('#example option:not([hidden])').allTextContents();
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

test('a photo of 24 megapixels is shown, scaled to fit', async () => {
  await open();
  await choose('photo.jpg', await makeImage(6000, 4000, RED_AND_BLUE, 'image/jpeg'));
  for (const [id, left] of [
    ['input', 'red'],
    ['result', 'blue'],
  ]) {
    assert.match(await textOf(id), /uint8 \(4000, 6000, 3\).*Scaled to fit/s);
    const { width, height } = await page.locator(`#${id} canvas`).boundingBox();
    assert.ok(width < page.viewportSize().width / 2 && Math.abs(width / height - 1.5) < 0.01);
    const corners = await page.$eval(`#${id} canvas`, canvas =>
      [
        [0, 0],
        [canvas.width - 1, canvas.height - 1],
      ].map(([x, y]) => {
        const [red, , blue] = canvas.getContext('2d').getImageData(x, y, 1, 1).data;
        return red > 240 ? 'red' : blue > 240 ? 'blue' : 'neither';
      }),
    );
    assert.deepEqual(corners, left === 'red' ? ['red', 'blue'] : ['blue', 'red']);
  }
});

test('a result comes with its type, shape and range, and with how it is drawn', async () => {
  await open();
  await choose('a.png', await makeImage(2, 1, ['#333', '#666']));
  const LAST = 'The last axis is drawn as RGB.';
  const UNIT = '0 is drawn as black and 1 as white.';
  const stretched = (low, high) =>
    `Contrast is stretched: ${low} is drawn as black and ${high} as white.`;
  // prettier-ignore
  for (const [expression, greys, title, range, ...notes] of [
    ['x', [51, 102], 'uint8 (1, 2, 3)', '51 to 102', LAST],
    ['x / 255', [51, 102], 'float64 (1, 2, 3)', '0.2 to 0.4', LAST, UNIT],
    ["x.astype('float16') - 60", [0, 255], 'float16 (1, 2, 3)', '-9 to 42', LAST, stretched(-9, 42)],
    ["x[0, :, 0].astype('int64') + 2**40", [0, 255], 'int64 (2,)', '1099511627827 to 1099511627878',
      'Drawn as grey.', stretched(1099511627827, 1099511627878)],
    ['x[0, :, 0] / array([0.0, 102])', [255, 255], 'float64 (2,)', '1 to 1, and 1 NaN or infinite',
      'Drawn as grey.', UNIT],
    ['x.transpose(2, 0, 1)', [51, 102], 'uint8 (3, 1, 2)', '51 to 102',
      'Channels come first: axis 0 is moved last, and drawn as RGB.'],
    ['stack([x, x[:, ::-1]])', [51, 102, 102, 51], 'uint8 (2, 1, 2, 3)', '51 to 102', LAST,
      'Its 2 images are stacked from top to bottom.'],
  ]) {
    await type(expression);
    assert.deepEqual(await captions(), [
      [`result: ${title}`, `values from ${range}`, ...notes, 'Enlarged 64 times.'],
    ]);
    assert.deepEqual(await resultPixels(), greys.flatMap(grey => [grey, grey, grey, 255]));
  }
});

test('a result that is not drawn says why', async () => {
  await open();
  for (const [expression, reason] of [
    ['x[:0]', /nothing to draw/],
    ["x.astype('complex64')", /Complex numbers/],
  ]) {
    await type(expression);
    assert.match(await textOf('result'), reason);
    assert.equal(await page.locator('#result canvas').count(), 0);
  }
});

test('the parts of a split are labelled', async () => {
  await open();
  await type('split(x, [100], axis=1)');
  assert.deepEqual(
    (await captions()).map(([title]) => title),
    ['part 1 of 2: uint8 (320, 100, 3)', 'part 2 of 2: uint8 (320, 380, 3)'],
  );
  await type('split(x, 10)');
  assert.match(await textOf('result'), /part 8 of 10.*Only the first 8 parts are drawn/s);
});

test('transparent pixels stay transparent, over a pattern', async () => {
  await open();
  await choose('a.png', await makeImage(2, 1, ['red', 'transparent']));
  assert.match(await textOf('input'), /uint8 \(1, 2, 4\).*RGBA/s);
  assert.deepEqual(await resultPixels(), [0, 0, 0, 0, 255, 0, 0, 255]);
  await page.selectOption('#example', { label: 'Swap red and blue' });
  assert.deepEqual(await resultPixels(), [0, 0, 255, 255, 0, 0, 0, 0]);
  assert.match(
    await page.$eval('#result canvas', canvas => getComputedStyle(canvas).backgroundImage),
    /gradient/,
  );
});

test('the list of examples follows the expression', async () => {
  await open();
  const shown = () => page.textContent('#example option:checked');
  assert.equal(await shown(), 'Mirror');
  await page.fill('#expression', 'flip(x, 0)');
  assert.equal(await shown(), 'Your own expression');
  await page.fill('#expression', 'rot90(x)');
  assert.equal(await shown(), 'Rotate');
});

test('after Back, the controls still describe what is shown', async () => {
  await open();
  await choose('a.png', await makeImage(2, 1, RED_AND_BLUE));
  await page.selectOption('#example', { label: 'Rotate' });
  await page.selectOption('#backend', 'reference');
  await page.goto(`${server.url}/dist/page/?elsewhere`);
  await page.goBack();
  await page.waitForSelector('#result canvas');

  // A browser may keep the whole page, or load it anew.
  const isKept = /\(1, 2, 3\)/.test(await textOf('input'));
  const values = ['#expression', '#example', '#backend', '#file'].map(id => page.inputValue(id));
  assert.deepEqual(
    [await textOf('name'), ...(await Promise.all(values))],
    isKept
      ? ['a.png', 'rot90(x)', 'rot90(x)', 'reference', '']
      : ['a sample', 'flip(x, 1)', 'flip(x, 1)', 'cpu', ''],
  );
});

for (const [fault, response, reason] of [
  ['missing', { status: 404 }, /restride\.wasm: status 404/],
  ['damaged', { body: 'no module' }, /CompileError/],
]) {
  test(`the page says so if the module is ${fault}`, async () => {
    await page.route('**/restride.wasm', route => route.fulfill(response));
    await page.goto(`${server.url}/dist/page/`);
    await waitFor('loading', 'The page could not start');
    assert.match(await textOf('loading'), reason);
    assert.ok(await page.isHidden('#expression'));
    assert.ok(complaints.splice(0).every(text => /404/.test(text)));
  });
}

test('the GPU choices say that they are WebGL 2', async () => {
  await open();
  assert.deepEqual(await page.locator('#backend [value$=packed]').allTextContents(), [
    'GPU: WebGL 2, packed',
    'GPU: WebGL 2, unpacked',
  ]);
});

test("at a phone's width, nothing is cut off or sticks out", async () => {
  await page.setViewportSize({ width: 320, height: 640 });
  await open();
  await choose(`${'long'.repeat(20)}.png`, await makeImage(900, 30, RED_AND_BLUE));
  for (const [expression, backend] of [
    ['x', 'cpu'],
    ['unstack(x, axis=-1)', 'packed'],
    ['y'.repeat(80), 'cpu'],
  ]) {
    await page.fill('#expression', expression);
    await page.selectOption('#backend', backend);
    const misfits = await page.$$eval('body, body :not(option)', elements =>
      elements
        .filter(
          element =>
            element.getBoundingClientRect().right > innerWidth ||
            element.scrollWidth > element.clientWidth,
        )
        .map(element => element.id || element.tagName),
    );
    assert.deepEqual(misfits, []);
  }
});

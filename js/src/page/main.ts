// The page. What the user types reaches it only through `textContent`.
import { plan, RestrideError, type Plan, type PlanOptions, type Result } from '../index.js';
import { figureOf } from './figure.js';
import { readImage, sampleImage } from './image.js';

/** Each works with three channels and with four. */
const EXAMPLES = {
  Mirror: 'flip(x, 1)',
  Rotate: 'rot90(x)',
  'Swap red and blue': 'concatenate([x[..., 2::-1], x[..., 3:]], axis=-1)',
  'Channels side by side': "rearrange(x, 'h w c -> h (c w)')",
  'Split the channels': 'unstack(x[::2, ::2], axis=-1)',
  Kaleidoscope: "pad(x[:160, :160], ((160, 160), (320, 320), (0, 0)), mode='symmetric')",
  'For a network': "(x.astype('float32') / 255).transpose(2, 0, 1)",
};

const BACKENDS: Record<string, PlanOptions> = {
  cpu: { backend: 'cpu' },
  packed: { backend: 'gles-fragment', packed: true },
  unpacked: { backend: 'gles-fragment', packed: false },
  reference: { backend: 'reference' },
};

/** A slip of the finger should not freeze the tab. */
const MAX = { elements: 1 << 27, drawn: 8, runs: 10, milliseconds: 100 };
const TYPING_MILLISECONDS = 200;

function element<T extends HTMLElement>(id: string, Kind: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof Kind)) throw new Error(`The page lacks #${id}.`);
  return found;
}

const expression = element('expression', HTMLTextAreaElement);
const example = element('example', HTMLSelectElement);
const backend = element('backend', HTMLSelectElement);
const file = element('file', HTMLInputElement);
const part = (id: string) => element(id, HTMLElement);

let x = sampleImage();
let name = 'a sample';

function report(error: unknown): void {
  const { line = 0, column = 0 } = error instanceof RestrideError ? error : {};
  const place = line
    ? `${expression.value.split('\n')[line - 1] ?? ''}\n${'^'.padStart(column)}\n`
    : '';
  part('error').textContent = place + (error instanceof Error ? error.message : String(error));
}

/** The result, and the least time of a few runs. */
function measure(planned: Plan<Result>): { result: Result; least: number } {
  const stop = performance.now() + MAX.milliseconds;
  let out: Result | undefined;
  let least = Infinity;
  for (let runs = 0; !out || (runs < MAX.runs && performance.now() < stop); runs++) {
    const start = performance.now();
    out = planned.run({ x }, { out });
    least = Math.min(least, performance.now() - start);
  }
  return { result: out, least };
}

function checkSize({ outputs }: Plan<Result>): void {
  const elements = outputs.reduce((sum, { shape }) => sum + shape.reduce((a, b) => a * b, 1), 0);
  const limit = Math.max(MAX.elements, 2 * x.data.length);
  if (elements > limit) {
    throw new Error(`The result has ${elements} elements; this page makes up to ${limit}.`);
  }
}

function figuresOf(result: Result): (HTMLElement | string)[] {
  if ('data' in result) return [figureOf('result', result)];
  const count = result.length;
  return [
    ...result.slice(0, MAX.drawn).map((y, i) => figureOf(`part ${i + 1} of ${count}`, y)),
    count > MAX.drawn ? `Only the first ${MAX.drawn} parts are drawn.` : '',
  ];
}

function show(planned: Plan<Result>, planning: number): void {
  const [steps = '', ...shaders] = planned.explain().split(/^(?=\/\/ ---- shader)/m);
  part('plan').textContent = steps;
  part('shader').textContent = shaders.join('') || 'None: pick a GPU back end to run on WebGL 2.';

  checkSize(planned);
  const { result, least } = measure(planned);
  part('result').append(...figuresOf(result));
  part('time').textContent =
    `${least.toFixed(1)} ms to run, with the copies in and out; ${planning.toFixed(1)} ms to plan`;
}

function update(): void {
  for (const id of ['error', 'result', 'time', 'plan', 'shader']) part(id).replaceChildren();
  let planned: Plan<Result> | undefined;
  try {
    const start = performance.now();
    planned = plan<Result>(expression.value, { x }, BACKENDS[backend.value]);
    show(planned, performance.now() - start);
  } catch (error) {
    report(error);
  } finally {
    planned?.free();
  }
}

function showImage(): void {
  part('name').textContent = name;
  part('input').replaceChildren(figureOf('x', x));
  update();
}

let latest: File | undefined;

/** Of two files that are being read, the one that was chosen last wins. */
async function open(chosen: File | undefined): Promise<void> {
  if (!chosen) return;
  latest = chosen;
  part('name').textContent = `reading ${chosen.name}…`;
  try {
    const image = await readImage(chosen);
    if (chosen !== latest) return;
    [x, name] = [image, chosen.name];
    showImage();
  } catch (error) {
    if (chosen !== latest) return;
    part('name').textContent = name;
    report(error);
  }
}

let typing = 0;
expression.addEventListener('input', () => {
  example.value = Object.values(EXAMPLES).includes(expression.value) ? expression.value : '';
  clearTimeout(typing);
  typing = setTimeout(update, TYPING_MILLISECONDS);
});
example.addEventListener('change', () => {
  expression.value = example.value;
  update();
});
backend.addEventListener('change', update);
part('choose').addEventListener('click', () => {
  file.click();
});
file.addEventListener('change', () => {
  void open(file.files?.[0]);
  file.value = ''; // so that the same file can be chosen again
});
document.addEventListener('dragover', event => {
  event.preventDefault();
});
document.addEventListener('drop', event => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  void open(event.dataTransfer.files[0]);
});

example.append(...Object.entries(EXAMPLES).map(([name, text]) => new Option(name, text)));
expression.value = example.value = EXAMPLES.Mirror;
showImage();

// The page. What the user types reaches it only through `textContent`.
import {
  plan,
  RestrideError,
  type Plan,
  type PlanOptions,
  type Result,
  type Tensor,
} from '../index.js';
import { figureOf, readImage, sampleImage } from './picture.js';

const EXAMPLES = {
  Mirror: 'flip(x, 1)',
  Rotate: 'rot90(x)',
  'Swap red and blue': 'x[..., ::-1]',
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
const MOST = { elements: 1 << 27, drawn: 8, runs: 10, milliseconds: 100 };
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

function report(error: unknown): void {
  const { line = 0, column = 0 } = error instanceof RestrideError ? error : {};
  const place = line
    ? `${expression.value.split('\n')[line - 1] ?? ''}\n${'^'.padStart(column)}\n`
    : '';
  part('error').textContent = place + (error instanceof Error ? error.message : String(error));
}

/** The result, and the least time of a few runs. */
function measure(planned: Plan<Result>): { results: Tensor[]; least: number } {
  const stop = performance.now() + MOST.milliseconds;
  let out: Result | undefined;
  let least = Infinity;
  for (let runs = 0; !out || (runs < MOST.runs && performance.now() < stop); runs++) {
    const start = performance.now();
    out = planned.run({ x }, { out });
    least = Math.min(least, performance.now() - start);
  }
  return { results: [out].flat(), least };
}

function show(planned: Plan<Result>, planning: number): void {
  const [steps = '', ...shaders] = planned.explain().split(/^(?=\/\/ ---- shader)/m);
  part('plan').textContent = steps;
  part('shader').textContent = shaders.join('') || 'None: pick gles-fragment to run on WebGL 2.';

  const elements = planned.outputs.reduce(
    (sum, { shape }) => sum + shape.reduce((a, b) => a * b, 1),
    0,
  );
  if (elements > MOST.elements) {
    throw new Error(`The result has ${elements} elements; this page makes up to ${MOST.elements}.`);
  }
  const { results, least } = measure(planned);
  part('result').append(
    ...results.slice(0, MOST.drawn).map((y, i) => figureOf(`output ${i}`, y)),
    results.length > MOST.drawn ? `and ${results.length - MOST.drawn} more` : '',
  );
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

function useImage(image: Tensor): void {
  x = image;
  part('input').replaceChildren(figureOf('x', x));
  update();
}

function open(files: FileList | null | undefined): void {
  if (files?.[0]) readImage(files[0]).then(useImage).catch(report);
}

let typing = 0;
expression.addEventListener('input', () => {
  clearTimeout(typing);
  typing = setTimeout(update, TYPING_MILLISECONDS);
});
example.addEventListener('change', () => {
  expression.value = example.value;
  update();
});
backend.addEventListener('change', update);
file.addEventListener('change', () => {
  open(file.files);
});
document.addEventListener('dragover', event => {
  event.preventDefault();
});
document.addEventListener('drop', event => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  open(event.dataTransfer.files);
});

example.append(...Object.entries(EXAMPLES).map(([name, text]) => new Option(name, text)));
expression.value = example.value;
useImage(x);

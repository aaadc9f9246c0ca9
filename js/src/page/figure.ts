// From tensors to pictures. Each step that changes what is seen adds a sentence to `notes`.
import { run, type Tensor } from '../index.js';
import { canvasOf } from './canvas.js';
import { numberText, rangeOf, rangeText, type Range } from './range.js';

/** Pixels along the longer side of a picture. */
const SIDE = { min: 128, max: 2048 };

const COLOURS = new Map([
  [1, 'grey'],
  [3, 'RGB'],
  [4, 'RGBA'],
]);

/** Where the picture lies in a tensor, and an expression for it as (rows, width, channels). */
interface Arrangement {
  expression: string;
  rows: number;
  width: number;
}

/** Channels are last or third from last, or else there are none. Further axes stack the rows. */
function arrange({ shape, data }: Tensor, notes: string[]): Arrangement {
  const rank = shape.length;
  const axis = rank < 3 ? undefined : [rank - 1, rank - 3].find(i => COLOURS.has(shape[i] ?? 0));
  const channels = shape[axis ?? rank] ?? 1;
  const [width = 1, height = 1] = shape.filter((_, i) => i !== axis).reverse();
  const colours = COLOURS.get(channels) ?? '';
  const rows = data.length / (width * channels);
  let source = 'x';
  if (axis === undefined) {
    notes.push('Drawn as grey.');
  } else if (axis === rank - 1) {
    notes.push(`The last axis is drawn as ${colours}.`);
  } else {
    notes.push(`Channels come first: axis ${axis} is moved last, and drawn as ${colours}.`);
    source = 'moveaxis(x, -3, -1)';
  }
  if (rows > height) notes.push(`Its ${rows / height} images are stacked from top to bottom.`);
  return { expression: `${source}.reshape(${rows}, ${width}, ${channels})`, rows, width };
}

function shrink(x: Tensor, { expression, rows, width }: Arrangement, notes: string[]): Tensor {
  const step = Math.ceil(Math.max(rows, width) / SIDE.max);
  if (step > 1) notes.push(`Scaled to fit, from 1 in ${step} rows and columns.`);
  return run(`${expression}[::${step}, ::${step}]`, { x });
}

/** The values that are drawn as black and as white. */
function levelsOf({ dtype }: Tensor, { low, high }: Range, notes: string[]): [number, number] {
  if (dtype === 'uint8') return [0, 255];
  if (low >= 0 && high <= 1) {
    notes.push('0 is drawn as black and 1 as white.');
    return [0, 1];
  }
  notes.push(
    low < high
      ? `Contrast is stretched: ${numberText(low)} is drawn as black and ${numberText(high)} as white.`
      : 'Its one value is drawn as black.',
  );
  return [Number(low), Number(high)];
}

function paint(x: Tensor, [black, white]: [number, number]): HTMLCanvasElement {
  const [height = 1, width = 1, channels = 1] = x.shape;
  const values = run("x.astype('float64')", { x }).data as Float64Array;
  const image = new ImageData(width, height);
  for (let pixel = 0; pixel < width * height; pixel++) {
    image.data[4 * pixel + 3] = 255;
    for (let i = 0; i < Math.max(channels, 3); i++) {
      const value = values[pixel * channels + (i % channels)] ?? 0;
      image.data[4 * pixel + i] = 255 * ((value - black) / (white - black)); // NaN gives 0
    }
  }
  const context = canvasOf(width, height);
  context.putImageData(image, 0, 0);
  return context.canvas;
}

function enlarge(canvas: HTMLCanvasElement, notes: string[]): HTMLCanvasElement {
  const factor = Math.floor(SIDE.min / Math.max(canvas.width, canvas.height));
  if (factor > 1) {
    notes.push(`Enlarged ${factor} times.`);
    canvas.className = 'enlarged';
    canvas.style.width = `${factor * canvas.width}px`;
  }
  return canvas;
}

function elementOf(tag: string, ...children: (Node | string)[]): HTMLElement {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/** The picture, with the tensor's type, shape and range, and how it is drawn. */
export function figureOf(name: string, x: Tensor): HTMLElement {
  const title = `${name}: ${x.dtype} (${x.shape.join(', ')}${x.shape.length === 1 ? ',' : ''})`;
  const figure = (picture: Node | string, facts: string, notes: string[]) => {
    const lines = [
      elementOf('code', title),
      elementOf('code', facts),
      ...notes.map(note => elementOf('span', note)),
    ];
    return elementOf('figure', picture, elementOf('figcaption', ...lines));
  };
  if (!x.data.length) return figure('', 'no values', ['There is nothing to draw.']);
  if (x.dtype.startsWith('complex')) {
    return figure('', 'no range', ['Complex numbers are not drawn.']);
  }
  const range = rangeOf(x);
  const notes: string[] = [];
  const pixels = shrink(x, arrange(x, notes), notes);
  const canvas = enlarge(paint(pixels, levelsOf(x, range, notes)), notes);
  return figure(canvas, rangeText(range), notes);
}

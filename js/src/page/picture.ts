// Between images and tensors.
import { run, type Tensor } from '../index.js';

/** The longest side, and the most pixels, that every browser's canvas takes. */
const CANVAS = { side: 16384, pixels: 1 << 24 };

function canvasOf(width: number, height: number): CanvasRenderingContext2D {
  const context = Object.assign(document.createElement('canvas'), { width, height }).getContext(
    '2d',
  );
  if (!context) throw new Error(`The browser has no canvas of ${width} x ${height}.`);
  return context;
}

/** As uint8 (height, width, 3). */
function tensorOf(context: CanvasRenderingContext2D): Tensor {
  const { width, height } = context.canvas;
  const { data } = context.getImageData(0, 0, width, height);
  return run('x[..., :3]', { x: { data, shape: [height, width, 4] } });
}

export async function readImage(file: File): Promise<Tensor> {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not an image that this browser can read.`);
  });
  const context = canvasOf(bitmap.width, bitmap.height);
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  return tensorOf(context);
}

/** Something to start with, which has no symmetry. */
export function sampleImage(): Tensor {
  const context = canvasOf(480, 320);
  const sky = context.createLinearGradient(0, 0, 0, 320);
  sky.addColorStop(0, '#1e5aa8');
  sky.addColorStop(1, '#ffd9a0');
  const paint = (style: string | CanvasGradient, path: string) => {
    context.fillStyle = style;
    context.fill(new Path2D(path));
  };
  paint(sky, 'M0 0H480V320H0Z');
  paint('#e8452c', 'M340 100a44 44 0 1 0 0-1Z');
  paint('#1f6b45', 'M0 320V250L130 150L250 270L330 225L480 300V320Z');
  context.fillStyle = 'white';
  context.font = 'bold 56px sans-serif';
  context.fillText('restride', 24, 76);
  return tensorOf(context);
}

/** Any other type is stretched from its least value to its greatest. */
function toBytes(x: Tensor): Tensor {
  if (x.dtype === 'uint8') return x;
  const floats = run("x.astype('float32')", { x });
  let [low, high] = [Infinity, -Infinity];
  for (const value of floats.data as Float32Array) {
    if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  const scale = high > low ? 255 / (high - low) : 0;
  return run(`rint((x - ${scale ? low : 0}) * ${scale}).astype('uint8')`, { x: floats });
}

/** Channels are last or third from last, or else it is grey. Further axes stack the rows. */
function toPixels(x: Tensor): Tensor {
  const isChannels = (axis: number) =>
    x.shape.length >= 3 && [1, 3, 4].includes(x.shape.at(axis) ?? 0);
  const arranged = isChannels(-1)
    ? 'x'
    : isChannels(-3)
      ? 'moveaxis(x, -3, -1)'
      : 'x[None, ..., None]';
  const rows = run('x.reshape(-1, *x.shape[-2:])', { x: run(arranged, { x: toBytes(x) }) });
  return rows.shape[2] === 4
    ? rows
    : run(
        'pad(broadcast_to(x, (*x.shape[:2], 3)), ((0, 0), (0, 0), (0, 1)), constant_values=255)',
        { x: rows },
      );
}

function draw(x: Tensor): HTMLCanvasElement | undefined {
  if (!x.data.length || x.data.length > 4 * CANVAS.pixels || x.dtype.startsWith('complex'))
    return undefined;
  const {
    data,
    shape: [height = 1, width = 1],
  } = toPixels(x);
  if (Math.max(height, width) > CANVAS.side || height * width > CANVAS.pixels) return undefined;
  const context = canvasOf(width, height);
  context.putImageData(new ImageData(new Uint8ClampedArray(data.buffer), width, height), 0, 0);
  return context.canvas;
}

export function figureOf(name: string, x: Tensor): HTMLElement {
  const canvas = draw(x);
  const caption = document.createElement('figcaption');
  caption.textContent = `${name}: ${x.dtype} (${x.shape.join(', ')})${canvas ? '' : ', not drawn'}`;
  const figure = document.createElement('figure');
  figure.append(canvas ?? '', caption);
  return figure;
}

// From images to tensors: uint8 (height, width, 3), or (height, width, 4) if any pixel is not opaque.
import { run, type Tensor } from '../index.js';
import { canvasOf } from './canvas.js';

/** A photo may be larger than a canvas can be, so it is read in tiles of this side. */
const TILE = 2048;

function pixelsOf(image: ImageBitmap | HTMLCanvasElement): Uint8Array<ArrayBuffer> {
  const { width, height } = image;
  const pixels = new Uint8Array(4 * width * height);
  const context = canvasOf(Math.min(width, TILE), Math.min(height, TILE));
  for (let top = 0; top < height; top += TILE) {
    for (let left = 0; left < width; left += TILE) {
      const [columns, rows] = [Math.min(width - left, TILE), Math.min(height - top, TILE)];
      context.clearRect(0, 0, TILE, TILE);
      context.drawImage(image, -left, -top);
      const { data } = context.getImageData(0, 0, columns, rows);
      for (let row = 0; row < rows; row++) {
        const line = data.subarray(4 * row * columns, 4 * (row + 1) * columns);
        pixels.set(line, 4 * ((top + row) * width + left));
      }
    }
  }
  return pixels;
}

function isOpaque(pixels: Uint8Array): boolean {
  for (let alpha = 3; alpha < pixels.length; alpha += 4) if (pixels[alpha] !== 255) return false;
  return true;
}

function tensorOf(image: ImageBitmap | HTMLCanvasElement): Tensor {
  const data = pixelsOf(image);
  const x: Tensor = { data, dtype: 'uint8', shape: [image.height, image.width, 4] };
  return isOpaque(data) ? run('x[..., :3]', { x }) : x;
}

export async function readImage(file: File): Promise<Tensor> {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not an image that this browser can read.`);
  });
  try {
    return tensorOf(bitmap);
  } finally {
    bitmap.close();
  }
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
  return tensorOf(context.canvas);
}

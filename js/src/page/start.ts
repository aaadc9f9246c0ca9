// Loads the rest of the page. It imports nothing itself, so that it can say if that fails.
const loading = document.querySelector('#loading');

try {
  await import('./main.js');
  loading?.remove();
  document.querySelector('main')?.removeAttribute('hidden');
} catch (error) {
  loading?.classList.add('failure');
  loading?.replaceChildren(
    'The page could not start. It needs restride.wasm, and a browser with WebAssembly SIMD.\n',
    String(error),
  );
}

export {};

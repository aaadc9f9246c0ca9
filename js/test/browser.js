// Chromium, a server for the package, and a new page for each test of the file that imports this.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { after, afterEach, before, beforeEach } from 'node:test';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';
import { serve } from '../scripts/serve.js';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));
const executablePath =
  process.env.CHROMIUM ??
  process.env.PATH.split(path.delimiter)
    .map(folder => path.join(folder, 'chromium'))
    .find(existsSync);

export let browser, server, page;

/** Errors that the page has logged. A test fails if it leaves any here. */
export let complaints;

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

// @ts-check
// A global fixture for Mocha, which listens to the runner and leaves the reporter as it is.
'use strict';

const RUNS_NO_TESTS = /^(-h|-V|--help|--version|--list-.*|init)$/;

/** @type {ReturnType<typeof import('./events.cjs').begin> | undefined} */
let add;

/**
 * @param {string[]} given
 * @returns {string[]}
 */
exports.argumentsFor = (given) => {
  if (given.some((word) => RUNS_NO_TESTS.test(word))) return [];
  return ['--require', __filename, '--no-bail'];
};

// Mocha asks for this just before it loads the test files, any of which may throw or exit.
exports.mochaHooks = () => {
  if (!process.env.KUMIKI_INSIDE_TEST_RUN) add = require('./events.cjs').begin('mocha');
  return {};
};

/**
 * @typedef {{type: string, file?: string, titlePath(): string[]}} Runnable
 * @this {{on(event: string, listener: (test: Runnable) => void): void}}
 */
exports.mochaGlobalSetup = function () {
  const report = add;
  if (!report) return;
  // A test can fail more than once, as when it calls `done` twice.
  const failed = new WeakSet();
  this.on('pass', (test) => report('passed', test.file, test.titlePath()));
  this.on('pending', (test) => report('skipped', test.file, test.titlePath()));
  this.on('fail', (test) => {
    if (!failed.has(test)) report(test.type === 'test' ? 'failed' : 'broken', test.file, test.titlePath());
    failed.add(test);
  });
  this.on('end', () => report('end'));
};

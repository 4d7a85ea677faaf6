// @ts-check
// A reporter for Vitest.
'use strict';
const { createRequire } = require('module');
const { realpathSync } = require('fs');
const { pathToFileURL } = require('url');

/**
 * @typedef {object} Task
 * @property {string} name
 * @property {string} [filepath]
 * @property {Task[]} [tasks]
 * @property {{state: string, errors?: unknown[]}} [result]
 */

const RUNS_NO_TESTS = /^(-h|-v|--help|--version|list|init|bench)$/;

module.exports = class Reporter {
  /**
   * @param {string[]} given
   * @returns {string[]}
   */
  static argumentsFor(given) {
    if (given.some((word) => RUNS_NO_TESTS.test(word))) return [];
    const has = (/** @type {string} */ flag) => given.some((word) => word.startsWith(flag));
    if (!has('--reporter')) process.env.KUMIKI_RESTORE_REPORTERS = '1';
    return [`--reporter=${__filename}`, ...(has('--bail') ? [] : ['--bail=0'])];
  }

  /** @param {any} vitest */
  async onInit(vitest) {
    this.vitest = vitest;
    this.add = require('./events.cjs').begin('vitest');
    if (process.env.KUMIKI_RESTORE_REPORTERS) {
      delete process.env.KUMIKI_RESTORE_REPORTERS;
      await restoreReporters(vitest);
    }
  }

  /** Vitest 3 and later call this. */
  onTestRunEnd() {
    const { add, vitest } = this;
    if (!add) return;
    this.add = undefined;
    /** @type {(task: Task, file: string | undefined, titles: string[]) => void} */
    const visit = ({ tasks, result }, file, titles) => {
      if (!tasks) {
        add(result?.state === 'pass' ? 'passed' : result?.state === 'fail' ? 'failed' : 'skipped', file, titles);
        return;
      }
      if (result?.errors?.length) add('broken', file, titles);
      for (const task of tasks) visit(task, file, [...titles, task.name]);
    };
    for (const file of vitest.state.getFiles()) visit(file, file.filepath, []);
    if (vitest.state.getUnhandledErrors().length && !vitest.config.dangerouslyIgnoreUnhandledErrors) {
      add('broken', undefined, ['an unhandled error']);
    }
    add('end');
  }

  /** Earlier versions call this. */
  onFinished() {
    this.onTestRunEnd();
  }
};

/**
 * A reporter on the command line replaces those of the configuration, so they are put back.
 * @param {any} vitest
 */
async function restoreReporters(vitest) {
  const resolve = createRequire(realpathSync(process.argv[1])).resolve;
  const { ReportersMap } = await import(pathToFileURL(resolve('./dist/reporters.js')).href);
  const configured = [(vitest.vite || vitest.server).config.test?.reporters || []].flat();
  for (const entry of configured.length ? configured : ['default']) {
    const [name, options = {}] = [entry].flat();
    // A reporter that is a module of its own cannot be loaded from here, and is left out.
    const reporter = typeof name === 'string' ? ReportersMap[name] && new ReportersMap[name](options) : name;
    if (reporter) {
      vitest.reporters.push(reporter);
      await reporter.onInit?.(vitest);
    }
  }
}

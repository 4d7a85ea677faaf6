// @ts-check
// Writes the events of one test run where the gate reads them.
'use strict';
const { openSync, writeSync } = require('fs');
const path = require('path');

/** @typedef {'passed' | 'failed' | 'skipped' | 'broken' | 'silent' | 'end'} Kind */

/**
 * Begins a report, and returns the function that adds an event to it. The event is about `file`,
 * or about the test in it that `titles` lead to.
 * @param {string} runner
 * @returns {(kind: Kind, file?: string, titles?: string[]) => void}
 */
exports.begin = (runner) => {
  const name = `${runner}-${process.pid}-${process.hrtime.bigint()}`;
  const report = openSync(path.join(__dirname, '..', 'reports', name), 'a');
  const root = process.cwd();
  // A runner that a test starts is that test's own business.
  process.env.KUMIKI_INSIDE_TEST_RUN = '1';
  return (kind, file, titles = []) => {
    const parts = [file && path.relative(root, file), titles.join(' > ')];
    // Half of a surrogate pair would not be valid in the report.
    const test = Buffer.from(parts.filter(Boolean).join('::')).toString();
    writeSync(report, `${JSON.stringify([kind, test])}\n`);
  };
};

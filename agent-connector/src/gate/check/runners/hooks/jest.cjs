// @ts-check
// Has Jest write its results as JSON, which leaves the project's own reporters as they are.
'use strict';
const fs = require('fs');
const path = require('path');

const RUNS_NO_TESTS = /^(-h|-v|--(help|version|init|listTests|showConfig|clearCache))$/;

/**
 * @param {string[]} given
 * @returns {string[]}
 */
exports.argumentsFor = (given) => {
  if (given.some((word) => RUNS_NO_TESTS.test(word))) return [];
  const index = given.findIndex((word) => /^--outputFile(=|$)/.test(word));
  const asksForJson = given.includes('--json');
  // The command wants the JSON on standard output, and Jest writes it only once.
  if (asksForJson && index < 0) return [];
  const file =
    index < 0
      ? path.join(__dirname, `jest-${process.pid}.json`)
      : path.resolve(given[index].split('=')[1] || given[index + 1]);
  fs.rmSync(file, { force: true });
  const add = require('./events.cjs').begin('jest');
  process.on('exit', (code) => {
    if (fs.existsSync(file)) report(JSON.parse(fs.readFileSync(file, 'utf8')), add);
    // Jest fails without results when it cannot start, or finds no test.
    else if (code !== 0) add('broken', undefined, ['Jest']);
  });
  return [
    ...(asksForJson ? [] : ['--json']),
    ...(index < 0 ? [`--outputFile=${file}`] : []),
    ...(given.some((word) => /^(-b|--bail)/.test(word)) ? [] : ['--bail=0']),
  ];
};

/**
 * @typedef {{status: string, title: string, ancestorTitles: string[]}} Test
 * @param {{testResults: {name: string, status: string, message: string, assertionResults: Test[]}[]}} results
 * @param {ReturnType<typeof import('./events.cjs').begin>} add
 */
function report(results, add) {
  for (const { name, status, message, assertionResults: tests } of results.testResults) {
    for (const test of tests) {
      const kind = test.status === 'passed' || test.status === 'failed' ? test.status : 'skipped';
      add(kind, name, [...test.ancestorTitles, test.title]);
    }
    const isExplained = tests.some((test) => test.status === 'failed') && !message.includes('suite failed to run');
    if (status === 'failed' && !isExplained) add('broken', name);
  }
  add('end');
}

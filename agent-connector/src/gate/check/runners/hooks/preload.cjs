// @ts-check
// Node loads this before every program. If the program is a test runner, its hook is added to the
// runner's arguments.
'use strict';
const path = require('path');

const RUNNERS = {
  jest: /\/(\.bin\/jest|bin\/jest(\.js)?|react-scripts\/scripts\/test\.js)$/,
  vitest: /\/(\.bin\/vitest|vitest\/vitest\.mjs)$/,
  mocha: /\/(\.bin|bin)\/_?mocha(\.js)?$/,
};

if (require('worker_threads').isMainThread && !process.env.KUMIKI_INSIDE_TEST_RUN) {
  const script = String(process.argv[1]).split(path.sep).join('/');
  const [runner] = Object.entries(RUNNERS).find(([, program]) => program.test(script)) || [];
  if (runner) {
    const end = process.argv.includes('--') ? process.argv.indexOf('--') : process.argv.length;
    process.argv.splice(end, 0, ...require(`./${runner}.cjs`).argumentsFor(process.argv.slice(2, end)));
  } else if (process.env.PATH && process.platform !== 'win32') {
    // This may be a package manager, whose scripts need the shims that the one for Node took away.
    const shims = path.join(__dirname, '..', 'bin');
    if (!process.env.PATH.split(':').includes(shims)) process.env.PATH = `${shims}:${process.env.PATH}`;
  }
}

// SPDX-License-Identifier: GPL-2.0-or-later
// node trace_processor.js ENGINE TRACE SQL: prints the query's one cell of text.
//
// ENGINE is the folder of Perfetto's web interface, which has its trace processor
// as WebAssembly, in a worker. This stands in for the browser around that.

"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const [engine, trace, sql] = process.argv.slice(2);

// Fields and methods of Perfetto's trace_processor.proto
const STREAM_MESSAGE = 1;
const [SEQUENCE, REQUEST, TRACE_DATA, QUERY_ARGUMENTS] = [1, 2, 101, 103];
const [APPEND_RESULT, QUERY_RESULT] = [201, 203];
const [APPEND_ERROR, QUERY_SQL, QUERY_ERROR, BATCH, STRING_CELLS] = [2, 1, 2, 3, 5];
const [APPEND, FINALIZE, QUERY] = [1, 2, 3];

const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(n >>> 7)]);
const number = (field, n) => Buffer.from([...varint(field * 8), ...varint(n)]);
const bytes = (field, data) =>
  Buffer.concat([Buffer.from([...varint(field * 8 + 2), ...varint(data.length)]), data]);

// All values at the end of a path of fields, each of which has a length
function find(data, [field, ...rest]) {
  let at = 0;
  const found = [];
  const next = () => {
    const byte = data[at++];
    return byte < 128 ? byte : byte - 128 + 128 * next();
  };
  while (at < data.length) {
    const key = next();
    const size = key % 8 === 1 ? 8 : next();
    if (key === field * 8 + 2) {
      const value = data.subarray(at, at + size);
      found.push(...(rest.length ? find(value, rest) : [value]));
    }
    at += key % 8 === 0 ? 0 : size;
  }
  return found;
}

class XMLHttpRequest {
  open(method, file) {
    this.response = fs.readFileSync(path.join(engine, path.basename(file)));
  }
  send() {}
}

const worker = { XMLHttpRequest, console, crypto, performance, TextDecoder, URL };
Object.assign(worker, { self: worker, Uint8Array, WorkerGlobalScope: class {} });
worker.location = { href: "file:///engine_bundle.js" };
vm.runInNewContext(fs.readFileSync(path.join(engine, "engine_bundle.js"), "utf8"), worker);

setImmediate(() => {
  const replies = [];
  const port = { postMessage: (data) => replies.push(Buffer.from(data)) };
  worker.onmessage({ data: port });
  [
    [APPEND, bytes(TRACE_DATA, fs.readFileSync(trace))],
    [FINALIZE],
    [QUERY, bytes(QUERY_ARGUMENTS, bytes(QUERY_SQL, Buffer.from(sql)))],
  ].forEach(([method, ...rest], i) => {
    const call = Buffer.concat([number(SEQUENCE, i), number(REQUEST, method), ...rest]);
    port.onmessage({ data: bytes(STREAM_MESSAGE, call) });
  });

  const answer = (...fields) =>
    Buffer.concat(find(Buffer.concat(replies), [STREAM_MESSAGE, ...fields])).toString();
  const errors = answer(APPEND_RESULT, APPEND_ERROR) + answer(QUERY_RESULT, QUERY_ERROR);
  if (errors) {
    throw new Error(errors);
  }
  console.log(answer(QUERY_RESULT, BATCH, STRING_CELLS).replace(/\0$/, ""));
});

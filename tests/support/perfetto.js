// Runs Perfetto's trace processor, from the UI build in the folder that is the first argument.
// Standard input has the requests, and standard output gets the responses.
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const read = (name) => fs.readFileSync(path.join(process.argv[2], path.basename(name)));
const quiet = { ...console, log() {}, warn() {} };

// The bundle expects to be a web worker that fetches its WebAssembly.
const worker = { console: quiet, setTimeout, performance, TextDecoder, URL, crypto, Uint8Array };
worker.self = worker;
worker.WorkerGlobalScope = class {};
worker.location = { href: "file:///engine_bundle.js" };
worker.XMLHttpRequest = class {
  open(_method, url) {
    this.response = new Uint8Array(read(url)).buffer;
  }
  send() {}
};
vm.runInNewContext(read("engine_bundle.js").toString(), worker);

const port = { postMessage: (bytes) => process.stdout.write(Buffer.from(bytes)) };
worker.onmessage({ data: port });
setTimeout(() => port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) }), 50);

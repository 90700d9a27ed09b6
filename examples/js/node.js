// npm install && node node.js model.onnx '{"text": "my card has not arrived"}'

import { readFileSync } from "node:fs";
import * as ort from "onnxruntime-web"; // onnxruntime-node has the same interface, and is faster and larger.
import protobuf from "protobufjs/minimal.js";
import { open } from "./classifier.js";

const [path, ...rows] = process.argv.slice(2);
const { classify } = await open(ort, protobuf, readFileSync(path));
console.log(JSON.stringify(await classify(rows.map((row) => JSON.parse(row)))));

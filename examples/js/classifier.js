// An exported model, in Node or in a browser. It takes texts, numbers and categories, but not an encoder's tokens.

const METADATA = 14; // The field's number in ONNX's ModelProto. The JavaScript runtime does not give it.

function metadata({ Reader }, bytes) {
  const found = {};
  for (const reader = Reader.create(bytes); reader.pos < reader.len; ) {
    const tag = reader.uint32();
    if (tag >>> 3 !== METADATA) reader.skipType(tag & 7);
    else {
      const entry = Reader.create(reader.bytes());
      const [key, value] = [0, 1].map(() => entry.skip(1).string());
      found[key] = JSON.parse(value);
    }
  }
  return found;
}

function tensor({ Tensor }, { kind, column, missing = [] }, rows) {
  const cells = rows.map((row) => String(row[column] ?? "")).map((cell) => (missing.includes(cell) ? "" : cell));
  if (kind === "category") return new Tensor("string", cells, [rows.length]);
  if (kind === "number") return new Tensor("float64", cells.map((cell) => (cell ? Number(cell) : NaN)), [rows.length]);
  if (kind !== "text") throw new Error(`This example has no input of the kind “${kind}”.`);
  const texts = cells.map((cell) => Array.from(cell.normalize("NFKC"), (one) => BigInt(one.codePointAt(0))));
  const length = Math.max(1, ...texts.map((text) => text.length));
  const padded = new BigInt64Array(rows.length * length);
  texts.forEach((text, row) => padded.set(text, row * length));
  return new Tensor("int64", padded, [rows.length, length]);
}

// The model's `inputs`, and `classify`, which gives for each row its labels and their probabilities.
export async function open(ort, protobuf, bytes) {
  const { inputs, labels } = metadata(protobuf, bytes);
  const session = await ort.InferenceSession.create(bytes);
  async function classify(rows) {
    const feeds = Object.entries(inputs).map(([name, about]) => [name, tensor(ort, about, rows)]);
    const { probabilities, answers } = await session.run(Object.fromEntries(feeds));
    return rows.map((_, row) => {
      const places = labels.map((label, at) => [label, row * labels.length + at]);
      return Object.fromEntries(places.filter(([, at]) => answers.data[at]).map(([label, at]) => [label, probabilities.data[at]]));
    });
  }
  return { inputs: Object.values(inputs), classify };
}

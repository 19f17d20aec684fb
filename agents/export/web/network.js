// The agent's network, as a function from an observation and a mask to `{ probabilities, value }`.

// What each step of a trace does to flat arrays. `tracing.py` writes the steps.
const OPERATIONS = {
  add: (_, a, b) => a.map((x, i) => x + b[i]),
  sub: (_, a, b) => a.map((x, i) => x - b[i]),
  rsub: (_, a, b) => a.map((x, i) => b[i] - x),
  mul: (_, a, b) => a.map((x, i) => x * b[i]),
  relu: (_, a) => a.map((x) => Math.max(x, 0)),
  tanh: (_, a) => a.map(Math.tanh),

  take({ indices }, ...inputs) {
    const all = inputs.length > 1 ? inputs.flatMap((input) => [...input]) : inputs[0];
    const out = new Float32Array(indices.length);
    for (let at = 0; at < out.length; at++) out[at] = all[indices[at]];
    return out;
  },

  linear({ width }, x, weight, bias) {
    const outputs = weight.length / width;
    const out = new Float32Array((x.length / width) * outputs);
    const active = new Int32Array(width);
    for (let row = 0, at = 0; row < x.length; row += width) {
      // Most inputs are 0, be they squares or the outputs of a ReLU.
      let count = 0;
      for (let i = 0; i < width; i++) if (x[row + i] !== 0) active[count++] = i;
      for (let unit = 0; unit < outputs; unit++) {
        const first = unit * width;
        let sum = bias?.[unit] ?? 0;
        for (let n = 0; n < count; n++) sum += x[row + active[n]] * weight[first + active[n]];
        out[at++] = sum;
      }
    }
    return out;
  },

  layer_norm({ eps }, x, weight, bias) {
    const width = weight.length;
    const out = new Float32Array(x.length);
    for (let start = 0; start < x.length; start += width) {
      const row = x.subarray(start, start + width);
      const mean = row.reduce((sum, each) => sum + each) / width;
      const variance = row.reduce((sum, each) => sum + (each - mean) ** 2, 0) / width;
      const spread = Math.sqrt(variance + eps);
      out.set(row.map((each, i) => ((each - mean) / spread) * weight[i] + bias[i]), start);
    }
    return out;
  },

  // A linear layer on the patch round each square.
  conv2d({ size, kernel }, x, weight, bias) {
    const area = size * size;
    const width = (x.length / area) * kernel * kernel;
    const out = new Float32Array((weight.length / width) * area);
    const patch = new Float32Array(width);
    for (let cell = 0; cell < area; cell++) {
      const top = Math.floor(cell / size) - (kernel >> 1);
      const left = (cell % size) - (kernel >> 1);
      for (let plane = 0, at = 0; plane < x.length; plane += area) {
        for (let row = top; row < top + kernel; row++) {
          for (let column = left; column < left + kernel; column++) {
            const inside = row >= 0 && row < size && column >= 0 && column < size;
            patch[at++] = inside ? x[plane + row * size + column] : 0;
          }
        }
      }
      const units = OPERATIONS.linear({ width }, patch, weight, bias);
      units.forEach((each, unit) => (out[unit * area + cell] = each));
    }
    return out;
  },
};

function tracedNetwork({ steps, outputs }, weights) {
  return async (observation, mask) => {
    const sources = {
      observation: () => observation,
      weights: ({ start, end }) => weights.subarray(start, end),
    };
    const arrays = [];
    for (const step of steps) {
      const operation = sources[step.operation] ?? OPERATIONS[step.operation];
      arrays.push(operation(step, ...step.inputs.map((place) => arrays[place])));
    }
    const [logits, [value]] = outputs.map((place) => arrays[place]);
    const highest = Math.max(...logits.filter((_, action) => mask[action]));
    const odds = logits.map((logit, action) => (mask[action] ? Math.exp(logit - highest) : 0));
    const total = odds.reduce((sum, each) => sum + each);
    return { probabilities: odds.map((each) => each / total), value };
  };
}

async function onnxNetwork({ planes, size, actions }, { model, library, wasm }) {
  const ort = await import(URL.createObjectURL(new Blob([library], { type: "text/javascript" })));
  ort.env.wasm.wasmBinary = wasm;
  ort.env.wasm.numThreads = 1; // more would need workers, which the page forbids
  const session = await ort.InferenceSession.create(model);
  return async (observation, mask) => {
    const { probabilities, value } = await session.run({
      observation: new ort.Tensor(observation, [1, planes, size, size]),
      action_mask: new ort.Tensor(mask, [1, actions]),
    });
    return { probabilities: probabilities.data, value: value.data[0] };
  };
}

// From gzip in base 64.
async function unpack(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).arrayBuffer();
}

async function loadNetwork(game, { trace, files }) {
  const unpacked = {};
  for (const [name, text] of Object.entries(files)) unpacked[name] = await unpack(text);
  if (!trace) return onnxNetwork(game, unpacked);
  return tracedNetwork(trace, new Float32Array(unpacked.weights));
}

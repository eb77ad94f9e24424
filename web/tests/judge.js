// SPDX-License-Identifier: LGPL-2.1-or-later
// The library's word on frames and proofs, for the tests in tests/web.
import { hex, unlessDamaged } from "../src/bytes.js";
import { Track } from "../src/frame/track.js";
import { readProof } from "../src/proof/proof.js";
import { createJudge } from "../src/settings.js";
import { readItems } from "../src/trust/load.js";
import { checkPath, findName, findPaths } from "../src/trust/path.js";

const fromHex = (text) => Uint8Array.fromHex(text);

window.judgeTracks = async (keys, tracks) => {
  const answers = [];
  for (const [mode, codec, config, inputs] of tracks) {
    const track = new Track(await createJudge({ keys, maxAge: 0 }), codec, mode);
    const now = mode === "recording" ? undefined : 0;
    const outcomes = [];
    track.configure(fromHex(config));
    for (const input of [...inputs.map(fromHex), undefined])
      outcomes.push(...(await track.push(input, now)));
    answers.push(
      outcomes.map((outcome) => ({
        ...outcome,
        data: outcome.data && hex(outcome.data),
        description: undefined,
        number: outcome.description?.number,
        config: outcome.config?.codec,
      })),
    );
  }
  return answers;
};

window.judgeDetached = async (keys, context, message, bytes) => {
  const proof = unlessDamaged(() => readProof(fromHex(bytes)));
  const judge = await createJudge({ keys, context, maxAge: 0 });
  return proof?.form === 0 ? (await judge.check(proof, [fromHex(message)])).verdict : "malformed";
};

window.judgeName = async (ca, sender, expectedName) => {
  const read = (text) => readItems(text).map(({ certificate }) => certificate);
  const policy = { issuers: read(ca), expectedName };
  const [path] = await findPaths(read(sender), policy.issuers);
  return [await checkPath(path, policy), await findName(path, policy)];
};

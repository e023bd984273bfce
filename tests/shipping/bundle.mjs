// Unpack and validate a bundle with the official package, and give the command that a client would make of it.
import { readFileSync } from "node:fs";
import { getMcpConfigForManifest, unpackExtension, validateManifest } from "@anthropic-ai/mcpb";

const [mcpbPath, outputDir, settings] = process.argv.slice(2);
const print = console.log;
console.log = console.error;
if (!(await unpackExtension({ mcpbPath, outputDir })) || !validateManifest(outputDir)) process.exit(1);

const manifest = JSON.parse(readFileSync(`${outputDir}/manifest.json`, "utf8"));
const place = { extensionPath: outputDir, systemDirs: {}, pathSeparator: "/" };
const config = await getMcpConfigForManifest({ manifest, userConfig: JSON.parse(settings), ...place });
print(JSON.stringify({ manifest, config }));

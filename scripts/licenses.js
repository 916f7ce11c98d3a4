import { readdir, readFile } from 'node:fs/promises';

/** The licences of the packages that these files belong to, as one page. */
export async function licensesOf(files) {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
  const sections = [...folders].sort().map(async (folder) => {
    const { name, version, license } = JSON.parse(await readFile(`${folder}/package.json`, 'utf8'));
    const file = (await readdir(folder)).find((each) => /^licen[cs]e/i.test(each));
    return `## ${name} ${version}${license ? ` (${license})` : ''}\n\n${file ? await readFile(`${folder}/${file}`, 'utf8') : ''}`;
  });
  return ['# Bundled packages', ...(await Promise.all(sections))].join('\n\n');
}

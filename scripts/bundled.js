// Tells which packages a bundle holds. An install doesn't list them, so scanners would otherwise miss them.
import { readdir, readFile } from 'node:fs/promises';

/** The packages that these files belong to. */
export async function packagesOf(files) {
  const folders = new Set(files.flatMap((file) => /^[^\0]*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
  return Promise.all(
    [...folders].sort().map(async (folder) => {
      const { name, version, license } = JSON.parse(await readFile(`${folder}/package.json`, 'utf8'));
      return { folder, name, version, license };
    }),
  );
}

/** Their licences, as one page. */
export async function licensesOf(packages) {
  const sections = packages.map(async ({ folder, name, version, license }) => {
    const file = (await readdir(folder)).find((each) => /^licen[cs]e/i.test(each));
    return `## ${name} ${version}${license ? ` (${license})` : ''}\n\n${file ? await readFile(`${folder}/${file}`, 'utf8') : ''}`;
  });
  return ['# Bundled packages', ...(await Promise.all(sections))].join('\n\n');
}

/** A bill of materials, in CycloneDX's JSON format. */
export function billOfMaterials(product, packages) {
  const component = (type, { name, version }) => {
    const purl = `pkg:npm/${name.replace('@', '%40')}@${version}`;
    return { type, 'bom-ref': purl, name, version, purl };
  };
  const libraries = new Map(packages.map((each) => component('library', each)).map((each) => [each.purl, each]));
  return {
    bomFormat: 'CycloneDX',
    specVersion: '1.5',
    version: 1,
    metadata: { component: component('application', product) },
    components: [...libraries.values()],
  };
}

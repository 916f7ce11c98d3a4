import { createTheme, type CSSVariablesResolver } from '@mantine/core';

/** The server's, without which the content security policy refuses a style that a library writes. */
export const STYLE_NONCE = document.querySelector<HTMLElement>('meta[name=style-nonce]')?.nonce ?? '';

export const theme = createTheme({
  fontFamily: "'Inter Variable', system-ui, sans-serif",
  fontFamilyMonospace: "'JetBrains Mono Variable', ui-monospace, monospace",
  headings: {
    fontWeight: '620',
    sizes: { h1: { fontSize: '1.45rem' }, h2: { fontSize: '1rem' }, h3: { fontSize: '0.875rem' } },
  },
  primaryColor: 'tide',
  primaryShade: { light: 7, dark: 6 },
  defaultRadius: 'md',
  respectReducedMotion: true,
  colors: {
    tide: [
      '#e8f6f7',
      '#cdebed',
      '#a3dade',
      '#72c6cc',
      '#4cb4bb',
      '#1f969e',
      '#0e7b83',
      '#0b6e75',
      '#095b61',
      '#07474c',
    ],
    dark: [
      '#e3ebee',
      '#bccacf',
      '#9aabb2',
      '#7f9199',
      '#33434a',
      '#27353b',
      '#1b272c',
      '#151f23',
      '#0e1518',
      '#090e10',
    ],
  },
  components: {
    Modal: { defaultProps: { size: 'lg', closeButtonProps: { 'aria-label': 'Close' } } },
    Anchor: { defaultProps: { inherit: true } },
    Table: { defaultProps: { verticalSpacing: 7, horizontalSpacing: 'sm' } },
  },
});

const shared = {
  '--mantine-color-dimmed': 'var(--quiet)',
  '--mantine-color-placeholder': 'var(--quiet)',
  '--mantine-color-anchor': 'var(--accent)',
  '--mantine-color-error': 'var(--bad)',
};

export const variables: CSSVariablesResolver = () => ({
  variables: {},
  light: { ...shared, '--mantine-color-text': '#15242b' },
  dark: shared,
});

import '@fontsource-variable/inter/index.css';
import '@fontsource-variable/jetbrains-mono/index.css';
import '@mantine/core/styles.css';
import '@xyflow/react/dist/style.css';
import './styles/base.css';
import './styles/data.css';
import { MantineProvider } from '@mantine/core';
import { QueryClientProvider } from '@tanstack/react-query';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { Router } from 'wouter';
import { useEncodedPath, useEncodedSearch } from './address';
import { queries } from './api/client';
import { App } from './app';
import { redeemLink } from './pages/sign-in.page';
import { STYLE_NONCE, theme, variables } from './theme';

// The scroll lock of dialogs looks for the nonce under this name.
Object.assign(window, { __webpack_nonce__: STYLE_NONCE });

const linkProblem = await redeemLink();
// A link that differs from the open page only after the # loads nothing by itself.
addEventListener('hashchange', () => {
  if (location.hash.startsWith('#sign-in=')) location.reload();
});

createRoot(document.getElementById('root') ?? document.body).render(
  <StrictMode>
    <MantineProvider
      theme={theme}
      cssVariablesResolver={variables}
      defaultColorScheme="auto"
      getStyleNonce={() => STYLE_NONCE}
    >
      <QueryClientProvider client={queries}>
        <Router hook={useEncodedPath} searchHook={useEncodedSearch}>
          <App linkProblem={linkProblem} />
        </Router>
      </QueryClientProvider>
    </MantineProvider>
  </StrictMode>,
);

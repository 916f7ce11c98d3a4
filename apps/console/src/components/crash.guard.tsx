import { Button } from '@mantine/core';
import { Component, type ReactNode } from 'react';
import { Page } from './layout';
import { Notice } from './states';

/** Keeps the menu alive when a page can't be drawn, as after an upgrade has replaced the files that it loads. */
export class CrashGuard extends Component<{ children: ReactNode }, { hasCrashed: boolean }> {
  override state = { hasCrashed: false };

  static getDerivedStateFromError() {
    return { hasCrashed: true };
  }

  override render() {
    if (!this.state.hasCrashed) return this.props.children;
    return (
      <Page title="This page could not be shown" actions={<Button onClick={() => location.reload()}>Reload</Button>}>
        <Notice tone="bad">The server may have been upgraded or stopped since the console was opened.</Notice>
      </Page>
    );
  }
}

import { Text } from '@mantine/core';
import { useState } from 'react';
import { api, named, refresh } from '../api/client';
import { Dialog, Reason } from '../components/dialog';

export interface Dismissal {
  destination: string;
  /** Without one, it is all that the destination has not taken. */
  alert?: { id: string; summary: string };
}

export function DismissDialog({ destination, alert, onClose }: Dismissal & { onClose: () => void }) {
  const [reason, setReason] = useState('');
  const options = { onSuccess: onClose, onSettled: refresh };
  const one = api.useMutation('post', '/api/v1/alerts/{id}/dismiss', options);
  const all = api.useMutation('post', '/api/v1/destinations/{name}/dismiss', options);
  const submit = () => {
    const body = { reason: reason.trim() || undefined };
    if (alert) one.mutate({ params: { path: { id: alert.id } }, body: { ...body, destination } });
    else all.mutate({ ...named(destination), body });
  };
  return (
    <Dialog
      title={alert ? 'Dismiss this alert' : 'Dismiss these alerts'}
      verb="Dismiss"
      action={alert ? one : all}
      onSubmit={submit}
      onClose={onClose}
    >
      <Text size="sm">
        Tidegate stops trying to send {alert ? `"${alert.summary}"` : 'all undelivered alerts'} to {destination}, and
        stops warning of it. A dismissed alert stays in the list of alerts, and can be sent again.
      </Text>
      <Reason value={reason} onChange={setReason} />
    </Dialog>
  );
}
